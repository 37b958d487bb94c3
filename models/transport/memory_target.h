#pragma once

#include <tlm_utils/multi_passthrough_target_socket.h>

#include <systemc>
#include <tlm>

#include "models/common/records.h"
#include "models/transport/timebase.h"

namespace tilesim {

// The extension that makes a payload a strided access. Its data, if it has any, is a double for
// each element. A payload without it is one run of bytes.
struct Access {
  const Region* region = nullptr;
  Direction direction{};
  int core = 0;
  std::int32_t id = -1;  // see Label
  Bytes useful;
  Service service;  // the answer
};

// The TLM side of anything that is read and written, so that a model is only its behaviour.
// Any number of initiators may bind. An access completes early: nb_transport_fw returns
// TLM_COMPLETED with the time of the response annotated, so many can be outstanding at once.
class MemoryTarget : public sc_core::sc_module {
 public:
  tlm_utils::multi_passthrough_target_socket<MemoryTarget> socket{"socket"};

 protected:
  MemoryTarget(const sc_core::sc_module_name& name, const Timebase& time);

  // Accesses come in order of arrival.
  virtual Service serve(const Access& access, Cycles arrival) = 0;
  // Reads or writes the payload's data, in no time. `access` is null for a plain payload.
  virtual void move_data(tlm::tlm_generic_payload& payload, const Access* access) = 0;

 private:
  void b_transport(int initiator, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  tlm::tlm_sync_enum nb_transport_fw(int initiator, tlm::tlm_generic_payload& payload,
                                     tlm::tlm_phase& phase, sc_core::sc_time& delay);
  unsigned transport_dbg(int initiator, tlm::tlm_generic_payload& payload);

  Timebase time_;
};

}  // namespace tilesim
