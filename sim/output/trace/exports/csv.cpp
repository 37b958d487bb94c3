#include <nlohmann/json.hpp>

#include "sim/base/csv.h"

#include "sim/base/text.h"
#include "sim/output/trace/exports/exports.h"

namespace tilesim {
namespace {

std::string csv_source(const ViewOptions& options) {
  const std::vector<std::string> totals{"subgraphs", "traffic", "idle", "actions", "energy"};
  std::vector<std::string> tables{"transfers", "steps",   "computes",
                                  "stalls",    "buffers", "occupancy"};
  const std::string table = keyword(options.table);
  const Selection& selection = options.selection;
  if (std::ranges::count(tables, table) > 0) return TraceFile::rows_of(table, selection);
  if (std::ranges::count(totals, table) == 0) {
    tables.insert(tables.end(), totals.begin(), totals.end());
    refuse("--table: unknown table '{}'; {}", options.table, suggestion(table, tables));
  }
  if (!selection.cores.ranges.empty() || selection.from > Cycles(0) || selection.to < kNoEnd)
    refuse(
        "--table {} holds totals of whole subgraphs; narrow it with --subgraphs or --layer alone",
        table);
  return fmt::format("{} WHERE {}", table, TraceFile::among("subgraph", selection.subgraphs));
}

// `names` are those of the ids in the cell's column, if it holds ids.
void add_cell(CsvRow& row, const SQLite::Column& cell, const std::vector<std::string>* names) {
  if (cell.isInteger() && names != nullptr) {
    row.text(names->at(cell.getInt64()));
  } else if (cell.isInteger()) {
    row.number(cell.getInt64());
  } else if (cell.isFloat()) {
    row.number(cell.getDouble());
  } else {
    row.text(cell.getText());
  }
}

}  // namespace

void export_csv(const TraceFile& trace, const ViewOptions& options, std::FILE* out) {
  const std::string source = csv_source(options);
  if (!trace.has_table(keyword(options.table)))
    refuse("--table {}: an earlier tilesim wrote this trace without it; trace the run again",
           options.table);
  SQLite::Statement rows = trace.query("SELECT * FROM " + source, options.selection);
  CsvRow headings;
  std::vector<const std::vector<std::string>*> names;
  for (int column = 0; column < rows.getColumnCount(); ++column) {
    const std::string_view heading = rows.getColumnName(column);
    headings.text(heading);
    names.push_back(heading == "tensor" ? &trace.tensor_names
                    : heading == "op"   ? &trace.op_names
                                        : nullptr);
  }
  fmt::print(out, "{}", headings.line());
  while (rows.executeStep()) {
    CsvRow row;
    for (int column = 0; column < std::ssize(names); ++column)
      add_cell(row, rows.getColumn(column), names[column]);
    fmt::print(out, "{}", row.line());
  }
}

}  // namespace tilesim
