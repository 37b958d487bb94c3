#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "models/common/units.h"

namespace tilesim {

// A strided descriptor: contiguous runs of elements, repeated along up to kMaxLevels strides.
struct Region {
  static constexpr int kMaxLevels = 9;

  struct Level {
    std::int64_t count;
    std::int64_t stride;  // in elements
  };

  Address base = 0;
  std::int64_t offset = 0;  // elements from `base` to the first run
  std::int64_t run = 0;     // elements
  int element_bits = 8;
  int depth = 0;
  std::int64_t tensor_row = 0;  // elements of the tensor's rows, if a run is several whole ones
  // With a storage tiling, runs are cut to `tile_run` elements and moved `tile_rows` at a time.
  std::int64_t tile_run = 0;
  std::int64_t tile_rows = 0;
  std::array<Level, kMaxLevels> levels;  // the first `depth` count, innermost first

  // `rows` runs of `row` bytes, `pitch` apart.
  static Region of_bytes(Address start, Bytes row, std::int64_t rows = 1, Bytes pitch = {});

  void repeat(std::int64_t count, std::int64_t stride) { levels[depth++] = {count, stride}; }

  // Runs before any is cut by a storage tiling.
  std::int64_t rows() const {
    std::int64_t count = 1;
    for (int level = 0; level < depth; ++level) count *= levels[level].count;
    return count;
  }
  std::int64_t runs() const { return rows() * (tile_run == 0 ? 1 : ceil_div(run, tile_run)); }
  Elements elements() const { return Elements(rows() * run); }
  Bytes bytes() const { return bytes_of(elements(), element_bits); }

  // Calls visit(offset from `base`, length, position in a packed copy), all in elements, in the
  // order in which the runs are moved.
  template <class Visit>
  void for_each_run(Visit&& visit) const {
    const Level inner = depth > 0 ? levels[0] : Level{1, 0};
    const std::int64_t band = tile_run == 0 ? inner.count : tile_rows;
    const std::int64_t width = tile_run == 0 ? run : tile_run;
    std::array<std::int64_t, kMaxLevels> index{};
    std::int64_t origin = offset;
    for (std::int64_t position = 0;; position += inner.count * run) {
      for (std::int64_t top = 0; top < inner.count; top += band) {
        const std::int64_t bottom = std::min(top + band, inner.count);
        for (std::int64_t left = 0; left < run; left += width) {
          const std::int64_t length = std::min(width, run - left);
          for (std::int64_t row = top; row < bottom; ++row) {
            visit(origin + row * inner.stride + left, length, position + row * run + left);
          }
        }
      }
      int level = 1;
      for (; level < depth; ++level) {
        origin += levels[level].stride;
        if (++index[level] < levels[level].count) break;
        origin -= levels[level].stride * levels[level].count;
        index[level] = 0;
      }
      if (level >= depth) return;
    }
  }

  // Calls visit(first address, one past the last) for the bytes that each run touches.
  template <class Visit>
  void for_each_span(Visit&& visit) const {
    for_each_run([&](std::int64_t first, std::int64_t length, std::int64_t /*position*/) {
      visit(base + ((first * element_bits) >> 3),
            base + (((first + length) * element_bits + 7) >> 3));
    });
  }
};

}  // namespace tilesim
