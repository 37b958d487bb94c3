#pragma once

#include "models/common/channel.h"
#include "models/transport/memory_target.h"

namespace tilesim {

// The on-chip link, shared by all cores, over which one fetches what another has retained.
class Interconnect : public MemoryTarget {
 public:
  Interconnect(const sc_core::sc_module_name& name, const Timebase& time,
               const LinkParameters& link, Probe& probe)
      : MemoryTarget(name, time), channel_(link), probe_(probe) {}

 private:
  Service serve(const Access& access, Cycles arrival) override;
  // The scratchpads share their contents, so only the time is the link's.
  void move_data(tlm::tlm_generic_payload& /*payload*/, const Access* /*access*/) override {}

  Channel channel_;
  Probe& probe_;
};

}  // namespace tilesim
