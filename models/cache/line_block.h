#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "models/common/region.h"

namespace tilesim {

// In lines. Rows that lie further apart are kept one by one.
inline constexpr std::int64_t kLongestPitch = 4096;

// A rectangle of cache lines: `rows` runs of `columns` lines, `pitch` apart. No two rows overlap.
struct LineBlock {
  std::int64_t first = 0;
  std::int64_t columns = 0;
  std::int64_t rows = 1;
  std::int64_t pitch = 0;
  std::int64_t indent = 0;    // lines from the start of the tensor's row to `first`
  std::int64_t folds_at = 0;  // a single run is several whole rows of its tensor, each so long

  std::int64_t last() const { return first + (rows - 1) * pitch + columns - 1; }
  void drop_rows(std::int64_t count) {
    first += count * pitch;
    rows -= count;
  }
};

// A banked DRAM minds the order in which it is asked for lines, and a flat one does not.
enum class LineOrder : std::uint8_t { kOfRegion, kAny };

// After how many of its rows a region starts at the same place in a line of 2^shift bytes again.
// Zero if it has too few rows for that to help, if they lie far apart, or if they may share a line.
inline std::int64_t period_of_rows(const Region& region, int shift, LineOrder order) {
  if (region.depth == 0 || region.tile_run != 0 || region.levels[0].stride <= 0) return 0;
  const auto [count, stride] = region.levels[0];
  const int aligned = std::countr_zero(static_cast<std::uint64_t>(stride * region.element_bits));
  const std::int64_t period = std::int64_t{1} << std::max(shift + 3 - aligned, 0);
  if (period * stride * region.element_bits >> 3 >> shift > kLongestPitch) return 0;
  const bool are_apart = (stride - region.run) * region.element_bits >> 3 >> shift > 0;
  return period == 1 || (order == LineOrder::kAny && are_apart && count >= 2 * period) ? period : 0;
}

// Calls visit(block) for the lines of 2^shift bytes that `region` touches. Rows that lie a whole
// number of lines apart touch the same columns, and come together where the order allows. Short
// runs that follow each other in one line visit it once.
template <class Visit>
void for_each_block(const Region& region, int shift, LineOrder order, Visit&& visit) {
  const std::int64_t period = period_of_rows(region, shift, order);
  const Region::Level all = period > 0 ? region.levels[0] : Region::Level{1, 0};
  const std::int64_t pitch = period * all.stride * region.element_bits >> 3 >> shift;
  Region first_rows = region;
  if (period > 0) first_rows.levels[0].count = period;

  const std::int64_t row_bits = region.tensor_row * region.element_bits;
  const std::int64_t folds_at = row_bits % (8 << shift) == 0 ? row_bits >> 3 >> shift : 0;

  std::int64_t visited = -1;
  std::int64_t row = 0;
  first_rows.for_each_span([&](Address begin, Address end) {
    const std::int64_t rows = period > 1 ? ceil_div(all.count - row++ % period, period) : all.count;
    LineBlock rest{begin >> shift, ((end - 1) >> shift) + 1 - (begin >> shift), rows, pitch};
    if (rows > 1) rest.indent = (rest.first - (region.base >> shift)) % pitch;
    while (rest.rows > 0 && rest.columns > 0) {
      LineBlock block = rest;
      const int repeated = rest.first == visited ? 1 : 0;
      if (repeated != 0 || rest.columns > pitch)
        block = {rest.first + repeated, rest.columns - repeated};
      if (block.rows == 1) block.folds_at = folds_at;
      if (block.columns > 0) visit(block);
      visited = block.last();
      rest.drop_rows(block.rows);
    }
  });
}

}  // namespace tilesim
