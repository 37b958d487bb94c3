#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "models/common/units.h"

namespace tilesim {

// Axes are aligned to the right, as broadcasting aligns them: the last axis of any tensor is
// kColumnAxis, and the axes that it lacks have size 1.
inline constexpr int kMaxRank = 8;
inline constexpr int kRowAxis = kMaxRank - 2;
inline constexpr int kColumnAxis = kMaxRank - 1;

using Index = std::array<std::int32_t, kMaxRank>;

struct Range {
  std::int32_t begin = 0;
  std::int32_t size = 1;

  static constexpr Range between(std::int64_t first, std::int64_t end) {
    return {static_cast<std::int32_t>(first),
            static_cast<std::int32_t>(std::max<std::int64_t>(end - first, 0))};
  }
  constexpr std::int32_t end() const { return begin + size; }
  constexpr bool operator==(const Range&) const = default;
};

// A rectangle of any rank.
struct Box {
  std::array<Range, kMaxRank> axes;

  Range& operator[](int axis) { return axes[axis]; }
  const Range& operator[](int axis) const { return axes[axis]; }
  bool operator==(const Box& other) const {
    return axes[kColumnAxis] == other.axes[kColumnAxis] && axes[kRowAxis] == other.axes[kRowAxis] &&
           std::memcmp(&axes, &other.axes, kRowAxis * sizeof(Range)) == 0;
  }

  std::int64_t rows() const { return axes[kRowAxis].size; }
  std::int64_t columns() const { return axes[kColumnAxis].size; }
  // How many rows-by-columns planes it has.
  std::int64_t planes() const {
    std::int64_t count = 1;
    for (int axis = 0; axis < kRowAxis; ++axis) count *= axes[axis].size;
    return count;
  }
  Elements elements() const { return Elements(planes() * rows() * columns()); }
  bool empty() const { return elements() == Elements(0); }

  Index origin() const;
  bool contains(const Index& index) const;
  Box intersection(const Box& other) const;

  // Calls visit(index) in row-major order.
  template <class Visit>
  void for_each_index(Visit&& visit) const {
    if (empty()) return;
    for (Index index = origin();;) {
      visit(static_cast<const Index&>(index));
      int axis = kColumnAxis;
      for (; axis >= 0 && ++index[axis] == axes[axis].end(); --axis) index[axis] = axes[axis].begin;
      if (axis < 0) return;
    }
  }
};

}  // namespace tilesim
