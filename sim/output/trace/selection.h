#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "models/common/units.h"
#include "sim/base/error.h"

namespace tilesim {

// Some subgraphs or cores, by number. With no ranges it has them all.
struct NumberSet {
  struct Range {
    std::int64_t first;
    std::int64_t last;
  };
  std::vector<Range> ranges;

  bool contains(std::int64_t number) const {
    return ranges.empty() || std::ranges::any_of(ranges, [&](const Range& range) {
             return range.first <= number && number <= range.last;
           });
  }

  // Refuses a number that none of the run's `count` things has.
  void require_below(std::int64_t count, std::string_view noun) const {
    for (const Range& range : ranges) {
      if (range.last >= count)
        refuse("there is no {} {}: the run has {}, numbered from 0", noun, range.last, count);
    }
  }
};

inline constexpr Cycles kNoEnd{std::numeric_limits<double>::infinity()};

// A part of a run: what to record, or what to look at.
struct Selection {
  NumberSet subgraphs;
  NumberSet cores;
  Cycles from;
  Cycles to = kNoEnd;

  // TraceFile::rows_of() says the same in SQL.
  bool overlaps(Cycles start, Cycles end) const {
    return start < to && (end > from || start >= from);
  }
};

}  // namespace tilesim
