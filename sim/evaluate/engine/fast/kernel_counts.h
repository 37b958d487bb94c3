#pragma once

#include "sim/evaluate/engine/fast/machine_access.h"
#include "sim/ir/program/kernel.h"

namespace tilesim {

// What follows from a kernel's program is counted from its loops, and never scaled from a sample.
// It lives from the kernel's start to its end, and no other kernel may work meanwhile.
class KernelCounts {
 public:
  KernelCounts(const Kernel& kernel, const MachineAccess& machine);

  // Call with each step that is simulated,
  void note_step(const StepTasks& step) { add_transfers(step, 1, simulated_); }
  // and with what the machine is then given, which prefetching changes.
  void note_issued(const StepTasks& step);
  // Puts that right in what was extrapolated of the skipped steps.
  void correct(Usage& skipped) const;
  // With the skipped time, the kernel is at least as long as the DRAM is busy for it.
  Cycles least_skipped_time(const Usage& skipped) const;

 private:
  // Those of the DRAM, or of its cache, are apart from those of managed memories.
  struct Transfers {
    double loaded = 0;
    double stored = 0;
    double accesses = 0;
    double received = 0;  // from other chips
    ByManagedMemory<double> managed;
  };
  struct Totals {
    Transfers transfers;
    Usage usage;  // of the compute units and the cores' own memories
  };

  static void add_transfers(const StepTasks& step, double times, Transfers& transfers);
  Totals count_all() const;
  void correct_dram(const Transfers& all, const Usage& seen, Usage& skipped) const;
  void correct_cache(const Transfers& all, const Usage& seen, Usage& skipped) const;

  const Kernel& kernel_;
  const MachineAccess& machine_;
  Cycles start_;
  Usage at_start_;
  Bytes dirty_at_start_;
  Bytes dirtied_at_start_;
  Transfers simulated_;
  Transfers issued_;
};

}  // namespace tilesim
