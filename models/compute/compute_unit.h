#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include "models/common/command.h"
#include "models/common/parameters.h"
#include "models/transport/memory_initiator.h"

namespace tilesim {

struct ComputeJob {
  const StepCommand* command = nullptr;
  bool writes_out = false;  // the tile's results, in place of running the stages
  bool lockstep = false;    // the stages don't wait for each other
  Readiness readiness;

  // The answer.
  Cycles slices_free;
  Cycles done;  // of the stages; a write-out starts no earlier
};

// A matrix unit and a vector unit. Each runs its stages in order, so an epilogue overlaps the next
// tile's products. Under the `cost` model the two are one. A job completes early, as an access
// does.
class ComputeUnit : public sc_core::sc_module, private OperandPort {
 public:
  ComputeUnit(const sc_core::sc_module_name& name, const Timebase& time,
              const ComputeParameters& parameters, int core, Probe& probe);

  tlm_utils::passthrough_target_socket<ComputeUnit> jobs{"jobs"};
  MemoryInitiator scratchpad;

 private:
  tlm::tlm_sync_enum accept(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                            sc_core::sc_time& delay);
  void run_stages(ComputeJob& job, Cycles now);
  void write_out(ComputeJob& job, Cycles now);
  Cycles duration_of(const Stage& stage) const;
  Cycles port_done(Bytes bytes, Cycles asked);
  Cycles& free_time_of(Unit unit);
  void report(const ComputeJob& job, const Stage& stage, Cycles asked, Cycles start,
              Cycles end) const;

  std::vector<double> read(const Region& region) override;
  void write(const Region& region, const std::vector<double>& values) override;

  Timebase time_;
  ComputeParameters parameters_;
  int core_;
  Probe& probe_;
  Cycles matrix_free_;
  Cycles vector_free_;
  Cycles slices_free_;
};

}  // namespace tilesim
