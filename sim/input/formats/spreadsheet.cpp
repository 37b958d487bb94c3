#include "sim/input/formats/spreadsheet.h"

#include <csv.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <set>

#include "sim/base/error.h"
#include "sim/base/files.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

struct CsvRecords {
  std::vector<Node> rows;
  Node open;  // the row being read
  bool is_whole = true;
};

void on_csv_cell(void* text, std::size_t length, void* records) {
  Node& row = static_cast<CsvRecords*>(records)->open;
  row.children.push_back(
      {.kind = Node::Kind::kScalar,
       .line = row.line,
       .source = row.source,
       .text = boost::trim_copy(length == 0 ? "" : std::string(static_cast<char*>(text), length))});
}

void on_csv_row(int /*terminator*/, void* records) {
  auto& [rows, open, is_whole] = *static_cast<CsvRecords*>(records);
  const auto is_empty = [](const Node& cell) { return cell.text.empty(); };
  if (!std::ranges::all_of(open.children, is_empty) && !open.children[0].text.starts_with('#'))
    rows.push_back(open);
  open.children.clear();
}

// Line by line, so that each cell knows its place. It stops at a stray or unclosed quote.
CsvRecords split_csv(std::string_view text, char delimiter, const std::string& source) {
  CsvRecords records{
      .open = {.kind = Node::Kind::kMap, .source = std::make_shared<std::string>(source)}};
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  for (std::int32_t number = 1; records.is_whole && !text.empty(); ++number) {
    std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    if (text.substr(end).starts_with("\r\n")) ++end;
    const bool starts_row = records.open.children.empty() && parser.quoted == 0;
    if (starts_row) records.open.line = number;
    records.is_whole =
        (starts_row && text.starts_with('#')) ||
        csv_parse(&parser, text.data(), end + 1, on_csv_cell, on_csv_row, &records) == end + 1;
    text.remove_prefix(end + 1);
  }
  records.is_whole = records.is_whole && csv_fini(&parser, on_csv_cell, on_csv_row, &records) == 0;
  csv_free(&parser);
  return records;
}

// The sums below a table would pass for one more kernel or layer.
void require_no_totals(const Node& last_row) {
  static const std::set<std::string> kLabels{"total", "totals", "grand_total"};
  const Node& label = last_row.children[0];
  if (kLabels.contains(keyword(boost::erase_last_copy(label.text, ":"))))
    Field(label).fail("this row seems to hold totals; remove it, or else give it another name");
}

// Whether `mark` parts `digits` into thousands.
bool groups_thousands(const std::string& digits, char mark) {
  std::vector<std::string> groups;
  boost::split(groups, digits, [&](char letter) { return letter == mark; });
  const auto is_full = [](const std::string& group) { return group.size() == 3; };
  return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), is_full);
}

}  // namespace

CsvTable read_csv_table(const std::filesystem::path& path,
                        const std::function<bool(const Node&)>& are_headings,
                        std::string_view expected) {
  std::string text = read_file(path, limits::kSpreadsheetBytes);
  if (text.find('\0') != std::string::npos)
    refuse("{}: is UTF-16 or a workbook; save it as CSV in UTF-8", path.string());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (const char delimiter : {',', ';', '\t'}) {
    CsvRecords records = split_csv(text, delimiter, path.string());
    const auto headings = std::ranges::find_if(records.rows, are_headings);
    if (headings == records.rows.end()) continue;
    if (!records.is_whole) Field(records.open).fail("a quote is stray or never closed; mend it");
    if (headings + 1 != records.rows.end()) require_no_totals(records.rows.back());
    return {delimiter, *headings, {headings + 1, records.rows.end()}};
  }
  refuse("{}: found no row of headings; add one that names {}", path.string(), expected);
}

Spreadsheet::Spreadsheet(const std::filesystem::path& path,
                         const std::function<bool(const std::string&)>& is_expected,
                         std::string_view expected) {
  const auto has_headings = [&](const Node& row) {
    return row.children.size() > 1 && std::ranges::any_of(row.children, [&](const Node& cell) {
             return is_expected(keyword(cell.text));
           });
  };
  CsvTable table = read_csv_table(path, has_headings, expected);
  delimiter_ = table.delimiter;
  std::set<std::string> seen;
  for (const Node& cell : table.headings.children) {
    if (!seen.insert(headings_.emplace_back(keyword(cell.text))).second && !cell.text.empty())
      Field(cell).fail("two columns are named '{}'; rename or remove one", cell.text);
  }
  for (Node& row : table.rows) add_row(std::move(row));
}

void Spreadsheet::add_row(Node row) {
  for (std::size_t column = 0; column < row.children.size(); ++column) {
    Node& cell = row.children[column];
    if (column < headings_.size()) {
      cell.key = headings_[column];
    } else if (!cell.text.empty()) {
      Field(cell).fail("the row has more cells than the {} headings; quote a cell that holds '{}'",
                       headings_.size(), delimiter_);
    }
  }
  std::erase_if(row.children, [](const Node& cell) { return cell.text.empty(); });
  rows_.push_back(std::move(row));
}

Node plain_number(const Field& cell, char delimiter) {
  Node node = cell.node();
  for (const char* narrow_space : {"\u00A0", "\u202F"})
    boost::replace_all(node.text, narrow_space, " ");
  const std::size_t end =
      node.text.substr(0, node.text.find_first_not_of("0123456789.,' ")).find_last_not_of(' ') + 1;
  const std::string number = node.text.substr(0, end);
  const auto [point, thousands] = delimiter == ';' ? std::pair(',', '.') : std::pair('.', ',');
  // Semicolons and tabs are also used where the two marks are the other way round.
  if (delimiter != ',' && number.find_first_of(".,") + 4 == end &&
      groups_thousands(number, thousands))
    cell.fail("in '{}', '{}' may group thousands or start decimals; save it without grouping",
              node.text, thousands);
  const std::size_t decimals = std::min(number.find(point), end);
  std::string plain = number.substr(0, decimals);
  for (const char grouping : {thousands, '\'', ' '}) {
    if (groups_thousands(plain, grouping)) std::erase(plain, grouping);
  }
  if (decimals < end) plain += '.' + number.substr(decimals + 1);
  if (number.find(',') != std::string::npos && !parse_number(plain))
    cell.fail(
        "cannot read '{}'; a comma starts the decimals with semicolons between the cells, and "
        "otherwise groups thousands. Save it as a plain number, such as 1234.5",
        node.text);
  node.text.replace(0, end, plain);
  return node;
}

}  // namespace tilesim
