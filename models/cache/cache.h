#pragma once

#include "models/cache/cache_directory.h"
#include "models/common/channel.h"
#include "models/transport/interleaving.h"
#include "models/transport/memory_initiator.h"

namespace tilesim {

// A cache that all initiators share. It keeps no data: values pass straight to the memory behind
// it, and only the time and the traffic are a cache's.
class Cache : public MemoryTarget {
 public:
  Cache(const sc_core::sc_module_name& name, const Timebase& time,
        const CacheParameters& parameters, Probe& probe, LineOrder order = LineOrder::kOfRegion);

  MemoryInitiator memory;

  CacheDirectory& directory() { return directory_; }

 private:
  Service serve(const Access& access, Cycles arrival) override;
  void move_data(tlm::tlm_generic_payload& payload, const Access* /*access*/) override {
    memory.socket->transport_dbg(payload);
  }

  LinkParameters link_;
  Channel port_;
  Interleaving interleaving_;
  CacheDirectory directory_;
  Probe& probe_;
};

}  // namespace tilesim
