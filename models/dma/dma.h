#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <deque>
#include <vector>

#include "models/common/command.h"
#include "models/common/parameters.h"
#include "models/transport/memory_initiator.h"
#include "models/transport/timed_queue.h"

namespace tilesim {

// A step's loads, or its stores.
struct DmaJob {
  const std::vector<Descriptor>* descriptors = nullptr;  // not empty
  Direction direction{};
  std::int64_t step = 0;
  bool moves_values = false;
  // Work out all descriptors now, so that their values have moved when the call returns.
  bool at_once = false;
  void* owner = nullptr;

  // The answer: when the last descriptor left the engine, left the memory, and arrived.
  Cycles engine_done;
  Cycles memory_done;
  Cycles done;
};

// The copy engine between memory and a scratchpad. It works through descriptors in order, and does
// not wait for one to arrive before it issues the next. It answers a job with END_REQ when a
// store has left the scratchpad, and with BEGIN_RESP when all has arrived.
class Dma : public sc_core::sc_module {
 public:
  Dma(const sc_core::sc_module_name& name, const Timebase& time, const DmaParameters& parameters,
      int core, Probe& probe);

  tlm_utils::passthrough_target_socket<Dma> jobs{"jobs"};
  MemoryInitiator memory;
  MemoryInitiator interconnect;
  MemoryInitiator scratchpad;

 private:
  SC_HAS_PROCESS(Dma);

  struct Alarm {
    tlm::tlm_generic_payload* job;  // null: the engine is free again
    tlm::tlm_phase phase;
  };

  tlm::tlm_sync_enum accept(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                            sc_core::sc_time& delay);
  void wake();
  void issue_backlog();
  void issue(const Descriptor& descriptor, DmaJob& job, Cycles now);
  void report_engine(const Descriptor& descriptor, Cycles start, Cycles streaming,
                     Bandwidth link) const;

  Timebase time_;
  DmaParameters parameters_;
  int core_;
  Probe& probe_;
  TimedQueue<Alarm> alarms_;
  std::deque<tlm::tlm_generic_payload*> backlog_;
  std::size_t next_descriptor_ = 0;  // of the backlog's first job
  Cycles engine_free_;
  bool waits_for_engine_ = false;
  std::vector<double> values_;
};

}  // namespace tilesim
