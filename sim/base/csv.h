#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>

namespace tilesim {

// One row of a CSV file, quoted as RFC 4180 says.
class CsvRow {
 public:
  // Text that a spreadsheet would take for a formula gets an apostrophe before it.
  CsvRow& text(std::string_view cell) {
    const std::size_t first = cell.find_first_not_of(" \t\r\n");
    const bool is_formula =
        first != cell.npos && std::string_view("=+-@").find(cell[first]) != cell.npos;
    // Some spreadsheets split at semicolons and tabs too.
    if (!is_formula && cell.find_first_of("\",;\t\r\n") == cell.npos) {
      (cells_ += cell) += ',';
      return *this;
    }
    cells_ += is_formula ? "\"'" : "\"";
    for (const char letter : cell) cells_.append(letter == '"' ? 2 : 1, letter);
    cells_ += "\",";
    return *this;
  }

  // With the fewest digits that read back as the same number.
  template <class Number>
  CsvRow& number(Number cell) {
    static_assert(std::is_arithmetic_v<Number>);
    fmt::format_to(std::back_inserter(cells_), "{},", cell);
    return *this;
  }

  // With its line end.
  std::string line() const { return cells_.substr(0, cells_.size() - 1) + '\n'; }

 private:
  std::string cells_;  // each with a comma after it
};

}  // namespace tilesim
