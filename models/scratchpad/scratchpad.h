#pragma once

#include "models/common/channel.h"
#include "models/transport/contents.h"

namespace tilesim {

// A core's fast memory. Its space is counted, so it never fragments. The DMA and the compute unit
// each have a port.
class Scratchpad : public sc_core::sc_module {
 public:
  class Port : public MemoryTarget {
   public:
    Port(const sc_core::sc_module_name& name, const Timebase& time, Bandwidth bandwidth,
         Contents& contents, Probe* probe)
        : MemoryTarget(name, time), channel_({bandwidth}), contents_(contents), probe_(probe) {}

   private:
    Service serve(const Access& access, Cycles arrival) override;
    void move_data(tlm::tlm_generic_payload& payload, const Access* access) override {
      contents_.move_data(payload, access);
    }

    Channel channel_;
    Contents& contents_;
    Probe* probe_;  // null where the initiator reports the time as its own
  };

  Scratchpad(const sc_core::sc_module_name& name, const Timebase& time,
             const ScratchpadParameters& parameters, int core, Contents& contents, Probe& probe);

  Port dma_port;
  Port compute_port;

  Bytes capacity() const { return capacity_; }
  Bytes free_space() const { return capacity_ - used_; }

  // Takes nothing unless all of it is free.
  bool try_claim(Bytes space);
  void release(Bytes space);
  void discard(Address buffer) { contents_.values.erase(buffer); }

 private:
  void report();

  Timebase time_;
  Bytes capacity_;
  Bytes used_;
  int core_;
  Contents& contents_;
  Probe& probe_;
};

}  // namespace tilesim
