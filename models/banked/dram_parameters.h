#pragma once

#include <optional>

#include "models/banked/device.h"
#include "models/common/parameters.h"

namespace tilesim {

struct DramParameters {
  Bandwidth bandwidth = kUnlimited;  // the peak, of a banked device too
  Cycles latency;                    // added to each access
  std::optional<DramDevice> device;  // without one, the DRAM is flat
  Cycles clock_period{1};            // of the device
  std::int64_t streams = 1;          // of a flat one: see Interleaving

  // `period` is the device's clock, in the core's cycles.
  static DramParameters banked(const DramDevice& device, Cycles period, Cycles latency = {}) {
    const double peak = static_cast<double>(device.channels * device.burst_bytes) /
                        static_cast<double>(device.burst_cycles);
    return {Bandwidth(peak / period.count()), latency, device, period};
  }
};

}  // namespace tilesim
