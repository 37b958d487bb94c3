#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <span>

#include "models/transport/memory_target.h"
#include "models/transport/message.h"

namespace tilesim {

// A socket towards a MemoryTarget.
class MemoryInitiator {
 public:
  MemoryInitiator(const char* name, const Timebase& time) : socket(name), time_(time) {}

  tlm_utils::simple_initiator_socket<MemoryInitiator> socket;

  // `values`, if not empty, is the packed copy of the region.
  Service send(const Access& access, Cycles arrival, std::span<double> values = {});
  // Moves the values and takes no time.
  void move_values(const Region& region, Direction direction, std::span<double> values);

 private:
  tlm::tlm_generic_payload& prepare(const Access& access, std::span<double> values);

  Timebase time_;
  Message<Access> message_;
};

}  // namespace tilesim
