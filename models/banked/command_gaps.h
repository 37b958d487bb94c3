#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "models/banked/device.h"
#include "models/common/units.h"

namespace tilesim {

// A time or a duration in whole memory clocks.
using MemoryClock = std::int64_t;

inline constexpr MemoryClock kNever = std::numeric_limits<MemoryClock>::max() / 2;

inline void raise_to(MemoryClock& time, MemoryClock least) { time = std::max(time, least); }
inline void lower_to(MemoryClock& time, MemoryClock most) { time = std::min(time, most); }

template <class Value>
struct ByDirection {
  Value& operator[](Direction direction) { return values[static_cast<int>(direction)]; }
  const Value& operator[](Direction direction) const { return values[static_cast<int>(direction)]; }

  std::array<Value, 2> values{};  // read, write
};

// The least time from a column command (a read or a write) to what follows it.
struct ColumnGaps {
  ByDirection<MemoryClock> same_group, same_rank, other_rank;  // by the next one's direction
  MemoryClock precharge;
  MemoryClock data_end;
};

inline ByDirection<ColumnGaps> column_gaps_of(const DramDevice& device) {
  const DramDevice::Timing& t = device.timing;
  const MemoryClock burst = device.burst_cycles;
  const MemoryClock near = std::max({burst, t.ccd_s, t.ccd_l});
  const MemoryClock far = std::max(burst, t.ccd_s);
  const MemoryClock read_end = t.cl + burst;
  const MemoryClock write_end = t.cwl + burst;
  const MemoryClock to_write = std::max(far, read_end + t.rtrs - t.cwl);
  const ColumnGaps read = {.same_group = {near, to_write},
                           .same_rank = {far, to_write},
                           .other_rank = {burst + t.rtrs, to_write},
                           .precharge = t.rtp,
                           .data_end = read_end};
  const ColumnGaps write = {.same_group = {write_end + t.wtr_l, near},
                            .same_rank = {write_end + t.wtr_s, far},
                            .other_rank = {std::max(burst, write_end + t.rtrs - t.cl), burst},
                            .precharge = write_end + t.wr,
                            .data_end = write_end};
  return {read, write};
}

}  // namespace tilesim
