#pragma once

#include <string>
#include <vector>

#include "models/common/units.h"

namespace tilesim {

// Text in aligned columns. A column in which every cell is empty is left out.
class Table {
 public:
  // A heading that starts with '<' is for a column that aligns left.
  explicit Table(std::vector<std::string> headings) : headings_(std::move(headings)) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  std::string text() const;

 private:
  std::vector<std::string> headings_;
  std::vector<std::vector<std::string>> rows_;
};

// "1,234.5"
std::string cycles_text(Cycles cycles);
// "+12.3%": how far `value` is above `base`.
std::string change_text(Cycles value, Cycles base);
// "87%"
std::string share_text(double share);
// "1.25 ms"
std::string seconds_text(Cycles cycles, double clock_hz);
// A user's name on one line, with its middle cut out if it is longer than `most`.
std::string shortened(const std::string& name, std::size_t most);
// Broken into lines of at most 100 columns, all but the first after `indent` spaces.
std::string wrapped(const std::string& text, std::size_t indent);

}  // namespace tilesim
