#pragma once

#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "sim/output/trace/selection.h"

namespace tilesim {

// SQL for a row's rectangle as text: "[0:128, 64:96]". Null where the row has none.
inline constexpr std::string_view kRectangleSql =
    "coalesce(rtrim(planes, ']') || ', ', '[') || first_row || ':' || (first_row + row_count) || "
    "', ' || first_column || ':' || (first_column + column_count) || ']'";

// No count, address or cycle of a run is larger.
inline constexpr std::int64_t kLargestTraceFigure = std::int64_t{1} << 53;

// A trace, open for reading. Nothing is ever written to it or beside it.
class TraceFile {
 public:
  // Refuses a file that is no trace, is damaged, or is of a newer version.
  explicit TraceFile(const std::filesystem::path& path);

  // In `sql`, ?1 and ?2 are the start and the end of the selection's window.
  SQLite::Statement query(const std::string& sql, const Selection& selection = {}) const;
  // An object for each row, with its columns' names as keys.
  nlohmann::json objects(const std::string& sql, const Selection& selection = {}) const;
  // Of a subgraph's column `ops`, which lists their numbers in JSON.
  std::vector<std::string> names_of_ops(const std::string& numbers) const;

  // Traces of 0.1.0 lack some tables and columns. This is SQL for `column`, or for null.
  std::string column_or_null(const std::string& table, const std::string& column) const;
  bool has_table(std::string_view table) const;

  // What follows FROM to find the selected rows of a table of events. More terms may follow AND.
  static std::string rows_of(std::string_view table, const Selection& selection);
  // The same for the table `subgraphs`. It leaves out those that were not recorded.
  static std::string recorded_subgraphs(const Selection& selection);
  // A condition that holds where `column` is one of `numbers`.
  static std::string among(std::string_view column, const NumberSet& numbers);

  // The selected cores' numbers.
  std::vector<int> cores_of(const Selection& selection) const;
  // "subgraph 3, from cycle 100.0", if only a part of the run was recorded.
  std::optional<std::string> narrowing() const;
  // The rows of `skipped` that reach into the selection's window. An older trace has none.
  nlohmann::json skipped(const Selection& selection = {}) const;

  double clock_hz = 0;
  int cores = 0;
  std::int64_t subgraphs = 0;
  Bytes scratchpad_capacity;
  std::optional<Bytes> burst;  // of a banked DRAM
  Cycles dram_clock;
  Cycles cycles;
  Selection recorded;  // its window
  std::vector<std::string> tensor_names;
  std::vector<std::string> op_names;

 private:
  void read_run();

  SQLite::Database database_;
};

}  // namespace tilesim
