#include "sim/output/trace/trace_file.h"

#include <SQLiteCpp/Exception.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/output/database/columns.h"
#include "sim/output/database/integrity.h"
#include "sim/output/report/figures.h"
#include "sim/output/trace/schema.h"

namespace tilesim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHowToTrace = "`tilesim run WORKLOAD --trace FILE` writes one";

// As immutable, SQLite takes no locks and makes no journal, whatever the file asks for.
std::string immutable_uri(const fs::path& path) {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_regular_file(path, error))
    refuse("{}: is not a plain file; name a trace", path.string());
  if (!std::ifstream(path))
    refuse("{}: cannot open it: {}; check the path", path.string(), std::strerror(errno));
  std::string uri = "file:";
  for (const unsigned char byte : fs::absolute(path).string()) uri += fmt::format("%{:02X}", byte);
  return uri + "?immutable=1";
}

void require_whole_trace(SQLite::Database& database, const fs::path& path) {
  const auto pragma = [&](const std::string& name) {
    return database.execAndGet("PRAGMA " + name).getInt64();
  };
  const auto cut_off = [&] {
    refuse("{}: is cut off or damaged; copy it again, or trace the run again", path.string());
  };
  try {
    if (pragma("application_id") != kTraceApplicationId)
      refuse("{}: is not a trace; {}", path.string(), kHowToTrace);
    if (const std::int64_t version = pragma("user_version"); version > kTraceVersion) {
      refuse("{}: has schema version {}, and this tilesim reads up to {}; use a newer tilesim",
             path.string(), version, kTraceVersion);
    }
    if (!is_intact(database, path)) cut_off();
    // Texts are the only cells long enough to hide a zeroed sector from a check of the structure.
    if (database
            .execAndGet(
                "SELECT count(*) FROM inputs WHERE instr(CAST(content AS BLOB), zeroblob(8))")
            .getInt() > 0)
      cut_off();
  } catch (const SQLite::Exception& error) {
    if (error.getErrorCode() == SQLITE_NOTADB)
      refuse("{}: is not a trace; {}", path.string(), kHowToTrace);
    cut_off();
  }
}

// The views add figures up and draw them, so those that no checksum vouches for must be ones that a
// run could have. A user's own tables and columns may hold anything.
void require_possible_figures(const TraceFile& trace) {
  static const std::map<std::string, std::vector<std::string>> kNumberColumns = [] {
    SQLite::Database empty(":memory:", SQLITE_OPEN_READWRITE);
    empty.exec(kTraceSchema);
    std::map<std::string, std::vector<std::string>> columns;
    SQLite::Statement row(empty,
                          "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
                          "WHERE c.type != 'TEXT'");
    while (row.executeStep()) columns[row.getColumn(0).getString()].push_back(row.getColumn(1));
    return columns;
  }();
  for (const auto& [table, columns] : kNumberColumns) {
    if (!trace.has_table(table)) continue;
    std::string is_possible = "1";
    for (const std::string& column : columns) {
      const std::int64_t most = column == "core"              ? limits::kCores
                                : column.starts_with("must_") ? 1
                                                              : kLargestTraceFigure;
      is_possible += fmt::format(" AND {} BETWEEN {} AND {}", trace.column_or_null(table, column),
                                 column == "end_cycle" ? "start_cycle" : "-1", most);
    }
    if (trace.query(fmt::format("SELECT 1 FROM {} WHERE NOT ({})", table, is_possible))
            .executeStep())
      throw std::out_of_range(fmt::format("the table `{}` has an impossible figure", table));
  }
}

nlohmann::json json_of_cell(const SQLite::Column& cell) {
  if (cell.isInteger()) return cell.getInt64();
  if (cell.isFloat()) return cell.getDouble();
  return cell.isNull() ? nlohmann::json() : nlohmann::json(cell.getString());
}

std::vector<std::string> first_column(SQLite::Statement rows) {
  std::vector<std::string> texts;
  while (rows.executeStep()) texts.push_back(rows.getColumn(0).getString());
  return texts;
}

constexpr std::string_view kInWindow = "start_cycle < ?2 AND (end_cycle > ?1 OR start_cycle >= ?1)";

}  // namespace

TraceFile::TraceFile(const fs::path& path)
    : database_(immutable_uri(path),
                SQLite::OPEN_READONLY | SQLite::OPEN_URI | SQLite::OPEN_NOMUTEX) {
  require_whole_trace(database_, path);
  if (!is_sealed(database_)) require_possible_figures(*this);
  read_run();
  subgraphs = database_.execAndGet("SELECT count(*) FROM subgraphs").getInt64();
  tensor_names = first_column(query("SELECT name FROM tensors ORDER BY id"));
  op_names = first_column(query("SELECT name FROM ops ORDER BY id"));
}

void TraceFile::read_run() {
  const nlohmann::json run = objects("SELECT * FROM run").at(0);
  clock_hz = run.at("clock_hz");
  cores = run.at("cores");
  scratchpad_capacity = Bytes(run.at("scratchpad_capacity_bytes"));
  if (!run.at("burst_bytes").is_null()) burst = Bytes(run.at("burst_bytes"));
  dram_clock = Cycles(run.at("dram_clock_cycles"));
  cycles = Cycles(run.at("simulated_cycles"));
  recorded.from = Cycles(run.at("from_cycle"));
  if (!run.at("to_cycle").is_null()) recorded.to = Cycles(run.at("to_cycle"));
  if (cores < 1 || cores > limits::kCores || clock_hz <= 0 || burst.value_or(Bytes(1)) < Bytes(1))
    throw std::out_of_range("the table `run` describes no hardware");
}

SQLite::Statement TraceFile::query(const std::string& sql, const Selection& selection) const {
  SQLite::Statement statement(database_, sql);
  if (statement.getBindParameterCount() > 0) {
    statement.bind(1, selection.from.count());
    statement.bind(2, selection.to.count());
  }
  return statement;
}

nlohmann::json TraceFile::objects(const std::string& sql, const Selection& selection) const {
  nlohmann::json list = nlohmann::json::array();
  for (SQLite::Statement rows = query(sql, selection); rows.executeStep();) {
    nlohmann::json& object = list.emplace_back();
    for (int column = 0; column < rows.getColumnCount(); ++column)
      object[rows.getColumnName(column)] = json_of_cell(rows.getColumn(column));
  }
  return list;
}

std::string TraceFile::column_or_null(const std::string& table, const std::string& column) const {
  return has_column(database_, table, column) ? column : "NULL";
}

bool TraceFile::has_table(std::string_view table) const {
  return !objects(fmt::format("PRAGMA table_info({})", table)).empty();
}

std::string TraceFile::among(std::string_view column, const NumberSet& numbers) {
  if (numbers.ranges.empty()) return "1";
  // Not a chain of ORs, whose length SQLite limits.
  std::string sql = "CASE";
  for (const auto& [first, last] : numbers.ranges)
    sql += fmt::format(" WHEN {} BETWEEN {} AND {} THEN 1", column, first, last);
  return sql + " END";
}

std::string TraceFile::rows_of(std::string_view table, const Selection& selection) {
  std::string blocks = fmt::format(
      "FROM blocks WHERE of_table = '{}' AND start_cycle < ?2 AND end_cycle >= ?1", table);
  if (const auto& ranges = selection.subgraphs.ranges; !ranges.empty()) {
    blocks += fmt::format(" AND last_subgraph >= {} AND first_subgraph <= {}",
                          std::ranges::min(ranges, {}, &NumberSet::Range::first).first,
                          std::ranges::max(ranges, {}, &NumberSet::Range::last).last);
  }
  const bool has_window = selection.from > Cycles(0) || selection.to < kNoEnd;
  return fmt::format(
      "{0} WHERE {0}.rowid BETWEEN (SELECT min(first_rowid) {1}) AND (SELECT max(last_rowid) {1}) "
      "AND {2} AND {3} AND {4}",
      table, blocks, has_window ? kInWindow : "1", among("subgraph", selection.subgraphs),
      among("core", selection.cores));
}

std::string TraceFile::recorded_subgraphs(const Selection& selection) {
  return fmt::format("subgraphs WHERE recorded AND {} AND {}", kInWindow,
                     among("subgraph", selection.subgraphs));
}

std::vector<int> TraceFile::cores_of(const Selection& selection) const {
  std::vector<int> numbers;
  for (int core = 0; core < cores; ++core) {
    if (selection.cores.contains(core)) numbers.push_back(core);
  }
  return numbers;
}

nlohmann::json TraceFile::skipped(const Selection& selection) const {
  if (!has_table("skipped")) return nlohmann::json::array();
  return objects("SELECT * FROM skipped WHERE end_cycle > ?1 AND start_cycle < ?2", selection);
}

std::optional<std::string> TraceFile::narrowing() const {
  const std::vector<std::string> kept =
      first_column(query("SELECT subgraph FROM subgraphs WHERE recorded"));
  if (kept.empty() && subgraphs > 0) return "nothing but totals";
  std::vector<std::string> parts;
  if (!skipped().empty()) parts.emplace_back("what --fast simulated");
  if (std::ssize(kept) < subgraphs)
    parts.push_back(fmt::format("subgraph{} {}", kept.size() == 1 ? "" : "s", listed(kept)));
  if (recorded.from > Cycles(0) || recorded.to < cycles) {
    parts.push_back(fmt::format("cycles {} to {}", cycles_text(recorded.from),
                                cycles_text(std::min(recorded.to, cycles))));
  }
  if (parts.empty()) return std::nullopt;
  return fmt::format("only {}", fmt::join(parts, ", in "));
}

std::vector<std::string> TraceFile::names_of_ops(const std::string& numbers) const {
  std::vector<std::string> names;
  for (const nlohmann::json& op : nlohmann::json::parse(numbers))
    names.push_back(op_names.at(op.get_ref<const nlohmann::json::number_unsigned_t&>()));
  return names;
}

}  // namespace tilesim
