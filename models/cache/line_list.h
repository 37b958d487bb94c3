#pragma once

#include <vector>

#include "models/common/region.h"

namespace tilesim {

// Gathers lines into as few strided regions as their order allows, so that the memory behind a
// cache sees about one access for each that the cache sees.
class LineList {
 public:
  explicit LineList(Bytes line) : line_(line.count()) {}

  void add(std::int64_t number) {
    if (number != end_) {
      close_run();
      start_ = number;
    }
    end_ = number + 1;
  }

  std::vector<Region> take() {
    close_run();
    return std::move(regions_);
  }

 private:
  void close_run() {
    if (end_ == start_) return;
    const Address address = start_ * line_;
    const Bytes length((end_ - start_) * line_);
    start_ = end_;
    if (regions_.empty() || !extend(regions_.back(), address, length))
      regions_.push_back(Region::of_bytes(address, length));
  }

  static bool extend(Region& region, Address address, Bytes length) {
    if (region.run != length.count() || address <= region.base) return false;
    if (region.depth == 0) region.repeat(1, address - region.base);
    Region::Level& rows = region.levels[0];
    if (address != region.base + rows.count * rows.stride) return false;
    ++rows.count;
    return true;
  }

  std::int64_t line_;
  std::int64_t start_ = 0;  // of the run being gathered, in lines
  std::int64_t end_ = 0;
  std::vector<Region> regions_;
};

}  // namespace tilesim
