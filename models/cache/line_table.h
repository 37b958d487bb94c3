#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "models/cache/line_block.h"

namespace tilesim {

// What a cache knows of each line that it holds, by the line's number.
//
// Tiles treat all their rows alike. So the table is cut into bands: consecutive rows of a tensor
// that are in the same state, and share one row of entries. A tile of 256 rows and 4 lines then
// costs 4 entries. An access that treats a band's rows differently splits it. Only the bands that
// hold a line take memory.
class LineTable {
 public:
  struct Line {
    std::uint32_t group : 31 = 0;  // 0: not in the cache
    std::uint32_t dirty : 1 = 0;
  };

  std::int64_t size() const { return size_; }

  Line find(std::int64_t number) const;

  // Calls change(part, entries) for the parts of `block`, in order of address. Each entry stands
  // for a column of the part. It returns by how many the entries in the cache have grown.
  template <class Change>
  void update(LineBlock block, Change&& change) {
    while (block.rows > 0) {
      std::int64_t rows = 1;
      for (std::int64_t done = 0; done < block.columns;) {
        const LineBlock part = isolate(block, done);
        Band& band = recent_->second;
        const std::span entries(&band.entries[part.first - band.first], part.columns);
        add_held(change(part, entries));
        if (part.columns == block.columns) rows = part.rows;
        done += part.columns * part.rows;
      }
      block.drop_rows(rows);
    }
  }

 private:
  struct Band {
    std::int64_t first = 0;  // line
    std::int64_t rows = 1;
    std::int64_t held = 0;  // entries
    std::vector<Line> entries;

    std::int64_t pitch() const { return std::ssize(entries); }
  };
  using Bands = std::map<std::int64_t, Band>;  // by the line after their last

  // The longest part that starts `done` lines into the block's first row, and covers the same
  // columns of all rows of one band. That band becomes `recent_`.
  LineBlock isolate(const LineBlock& block, std::int64_t done);
  void seek(const LineBlock& block, std::int64_t number);
  void add_band(LineBlock block, std::int64_t number);
  Bands::iterator split_off(std::int64_t rows);
  void add_held(std::int64_t entries);

  Bands bands_;
  Bands::iterator recent_ = bands_.end();
  std::int64_t size_ = 0;
};

}  // namespace tilesim
