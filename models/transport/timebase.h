#pragma once

#include <cmath>
#include <stdexcept>
#include <systemc>

#include "models/common/units.h"

namespace tilesim {

// Converts between the kernel's time and cycles. Modules keep their own times in unrounded
// cycles, and round only the instant at which they wake.
class Timebase {
 public:
  explicit Timebase(const sc_core::sc_time& cycle) : ticks_per_cycle_(cycle.to_double()) {}

  Cycles now() const { return cycles(sc_core::sc_time_stamp()); }
  Cycles cycles(const sc_core::sc_time& time) const {
    return Cycles(time.to_double() / ticks_per_cycle_);
  }

  // The first tick that is not before `time`. The kernel's time would wrap silently.
  std::uint64_t tick(Cycles time) const {
    constexpr double kNoise = 1e-3;
    const double ticks = std::ceil(time.count() * ticks_per_cycle_ - kNoise);
    if (!(ticks < 0x1p63))
      throw std::overflow_error(
          "the run passes the limit on simulated time; check the config's rates and units");
    return static_cast<std::int64_t>(ticks);
  }

  sc_core::sc_time until(Cycles time) const {
    const std::uint64_t current = sc_core::sc_time_stamp().value();
    return sc_core::sc_time::from_value(std::max(tick(time), current) - current);
  }

 private:
  double ticks_per_cycle_;
};

}  // namespace tilesim
