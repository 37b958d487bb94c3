#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "models/compute/compute_unit.h"
#include "models/dma/dma.h"
#include "models/scratchpad/scratchpad.h"

namespace tilesim {

// Issues each step's loads, compute and stores, as soon as buffers, space and operands allow.
class Sequencer : public sc_core::sc_module {
 public:
  Sequencer(const sc_core::sc_module_name& name, const Timebase& time,
            const SequencerParameters& parameters, int core, Scratchpad& scratchpad, Probe& probe);

  tlm_utils::simple_initiator_socket<Sequencer> dma{"dma"};
  tlm_utils::simple_initiator_socket<Sequencer> compute{"compute"};

  // Runs the core's share of the program's current subgraph, and then notifies `drained`.
  void start(Program& program, sc_core::sc_event& drained);
  bool is_running() const { return program_ != nullptr; }
  // For the report of a deadlock.
  std::string what_it_waits_for() const;

 private:
  SC_HAS_PROCESS(Sequencer);

  // A step, from its fetch until the last of its parts is done.
  struct Flight {
    StepCommand command;
    Message<DmaJob> loads;
    Message<DmaJob> stores;
    Message<ComputeJob> work;
    Bytes space_to_free;  // of the slices that the next step does not keep
    std::vector<Address> buffers_to_free;
    Cycles admitted;
    int open_parts = 0;
    bool is_loading = false;
    bool has_output_space = false;
    bool has_run = false;
    bool waited_for_space = false;
  };

  enum class Event : std::uint8_t { kLoaded, kSlicesFree, kTileDone, kStoreLeft, kStored };
  struct Alarm {
    Flight* flight;
    Event event;
  };

  void wake();
  tlm::tlm_sync_enum on_dma(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                            sc_core::sc_time& delay);
  void handle(const Alarm& alarm);

  void fetch(Flight* before);
  bool has_buffer_for_next() const;
  bool admit_next();
  bool leaves_room_for_outputs(Bytes space) const;
  void dispatch_ready();
  bool dispatch_oldest();
  bool claim_output_space(Flight& flight);
  bool claims_output_space(const StepCommand& command) const;
  void send_to_dma(Flight& flight, Direction direction);
  void send_to_compute(Flight& flight, bool writes_out);
  void free_slices(Flight& flight);
  void free_outputs(const Flight& flight);
  void report_tile(const Flight& flight, TileRecord::Event event) const;

  Timebase time_;
  SequencerParameters parameters_;
  int core_;
  Scratchpad& scratchpad_;
  Probe& probe_;

  Program* program_ = nullptr;
  sc_core::sc_event* drained_ = nullptr;
  Bytes held_space_;
  Cycles now_;
  Cycles buffer_free_;  // since when the next step has had one

  Flight* next_ = nullptr;       // fetched, and waiting for a buffer or for space
  std::deque<Flight*> waiting_;  // admitted, and waiting for operands or output space
  std::int64_t buffers_in_use_ = 0;
  std::int64_t output_buffers_in_use_ = 0;
  std::int64_t in_flight_ = 0;

  TimedQueue<Alarm> alarms_;
  std::vector<Alarm> answers_;  // from the DMA; TLM forbids acting on them within its call
  sc_core::sc_event answered_;
  std::vector<std::unique_ptr<Flight>> flights_;
  std::vector<Flight*> spare_flights_;
};

}  // namespace tilesim
