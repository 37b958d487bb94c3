#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/compute/compute_unit.h"
#include "models/control/kernel_run.h"
#include "models/dma/dma.h"
#include "models/scratchpad/scratchpad.h"

namespace tilesim {

// Hands each step's tasks to the units' queues, as soon as buffers, space and operands allow. It
// runs one tile after another. Resident tiles have a sequencer each, and equal parts of their
// kernel's room.
class Sequencer : public sc_core::sc_module, private DmaClient {
 public:
  struct Units {
    Scratchpad& scratchpad;
    Dma& dma;
    ComputeUnit& compute;
    CoreBytes& claimed;                // by all the core's sequencers
    std::vector<Sequencer*>& running;  // those that have a kernel
  };

  Sequencer(const sc_core::sc_module_name& name, Agenda& agenda,
            const SequencerParameters& parameters, int core, int slot, Units units, Probe& probe);

  // Runs the slot's share of the kernel, and reports to it how far it has come.
  void start(KernelRun& kernel);
  // For the report of a deadlock.
  std::string what_it_waits_for() const;

 private:
  // A step, from its fetch until the last of its tasks is done.
  struct ActiveStep {
    StepTasks tasks;
    DmaJob loads;
    DmaJob stores;
    ComputeJob work;
    ComputeJob write_out;
    CoreBytes space_to_free;  // of the slices that the next step does not keep
    std::vector<Address> buffers_to_free;
    Cycles admitted;
    int open_events = 0;
    int loads_under_way = 0;
    bool has_output_space = false;
    bool work_is_queued = false;
    bool waited_for_space = false;
    bool waited_for_task = false;
  };

  enum class Event : std::uint8_t {
    kLoaded,
    kUnitFree,
    kSlicesFree,
    kTileDone,
    kStoreLeft,
    kStored
  };
  struct Alarm {
    ActiveStep* step;
    Event event;
  };

  void wake();
  void on_dma(const DmaJob& job, Progress progress) override;
  void handle(const Alarm& alarm);
  void note_arrival(ActiveStep& step, const DmaJob& loads) const;
  void retire_prefetch(ActiveStep& step);
  void report_progress();
  int slot_in_lane() const { return slot_ % parameters_.resident_tiles; }

  void fetch(ActiveStep* before);
  bool has_buffer_for_next() const;
  bool admit_next();
  bool try_claim(const CoreBytes& space);
  void release(const CoreBytes& space);
  bool leaves_room_for_outputs(Bytes space) const;

  void dispatch_ready();
  bool dispatch_oldest();
  bool claim_output_space(ActiveStep& step);
  bool claims_output_space(const StepTasks& tasks) const;
  void send_to_dma(ActiveStep& step, DmaJob& job, const std::vector<TransferTask>& tasks);
  void send_to_compute(ActiveStep& step, ComputeJob& job, std::size_t begin, std::size_t end);
  void issue_computes();
  void note_decided_computes();
  void free_slices(ActiveStep& step);
  void free_outputs(const ActiveStep& step);
  void report_tile(const ActiveStep& step, TileRecord::Event event) const;

  Timebase time_;
  Agenda::Method method_;
  Agenda::Event answered_{method_};
  SequencerParameters parameters_;
  int core_;
  int slot_;
  Scratchpad& scratchpad_;
  Dma& dma_;
  ComputeUnit& compute_;
  CoreBytes& claimed_;
  std::vector<Sequencer*>& running_;
  Probe& probe_;

  KernelRun* kernel_ = nullptr;  // null between kernels
  std::int64_t buffers_ = 0;
  bool shares_units_ = false;
  bool has_fetched_own_ = false;  // it has asked for a step of this kernel
  Cycles now_;
  Cycles buffer_free_;  // since when the next step has had one
  Cycles slices_free_;  // of the newest step whose times are decided
  std::optional<Cycles> unit_alarm_;

  ActiveStep* next_ = nullptr;          // fetched, and waiting for a buffer or for space
  std::vector<ActiveStep*> waiting_;    // admitted, and waiting for operands or output space
  std::vector<ComputeJob*> undecided_;  // in the compute unit's queues
  CoreBytes room_;
  CoreBytes space_held_;
  std::int64_t buffers_in_use_ = 0;
  std::int64_t output_buffers_in_use_ = 0;
  std::int64_t active_ = 0;  // steps of the kernel; a prefetch is none

  TimedQueue<Alarm> alarms_;
  std::vector<Alarm> answers_;  // from the DMA, to be handled in the sequencer's own method
  std::vector<std::unique_ptr<ActiveStep>> steps_;
  std::vector<ActiveStep*> spare_steps_;
};

}  // namespace tilesim
