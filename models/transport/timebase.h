#pragma once

#include <algorithm>
#include <stdexcept>
#include <systemc>

#include "models/common/units.h"

namespace tilesim {

// Converts between the kernel's time and cycles. Modules keep their own times in unrounded
// cycles, and round only the instant at which they wake.
class Timebase {
 public:
  explicit Timebase(const sc_core::sc_time& cycle) : ticks_per_cycle_(cycle.to_double()) {}

  // The same for modules whose time is `tick`, which may be ahead of the kernel's: see Agenda.
  Timebase running_ahead(const std::uint64_t& tick) const {
    Timebase ahead = *this;
    ahead.own_tick_ = &tick;
    return ahead;
  }

  Cycles now() const { return cycles_of(current_tick()); }
  Cycles cycles(const sc_core::sc_time& time) const {
    return Cycles(time.to_double() / ticks_per_cycle_);
  }

  std::uint64_t current_tick() const {
    return own_tick_ != nullptr ? *own_tick_ : time_stamp().value();
  }

  // The first tick that is not before `time`. The kernel's time would wrap silently.
  std::uint64_t tick(Cycles time) const {
    constexpr double kNoise = 1e-3;
    const double ticks = time.count() * ticks_per_cycle_ - kNoise;
    if (!(ticks < 0x1p63)) [[unlikely]]
      throw std::overflow_error(
          "the run passes the limit on simulated time; check the config's rates and units");
    const auto whole = static_cast<std::int64_t>(ticks);
    return whole + (static_cast<double>(whole) < ticks ? 1 : 0);
  }

  // When something that is sent now for `time` arrives: on a tick, and not in the past.
  Cycles arrival(Cycles time) const { return cycles_of(std::max(tick(time), current_tick())); }

  // From the kernel's time.
  sc_core::sc_time until(Cycles time) const {
    const std::uint64_t current = time_stamp().value();
    return sc_core::sc_time::from_value(std::max(tick(time), current_tick()) - current);
  }

 private:
  Cycles cycles_of(std::uint64_t ticks) const {
    return Cycles(static_cast<double>(static_cast<std::int64_t>(ticks)) / ticks_per_cycle_);
  }

  // sc_time_stamp(), without the call into the shared library.
  static const sc_core::sc_time& time_stamp() {
    return sc_core::sc_get_curr_simcontext()->time_stamp();
  }

  double ticks_per_cycle_;
  const std::uint64_t* own_tick_ = nullptr;
};

}  // namespace tilesim
