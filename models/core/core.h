#pragma once

#include <deque>

#include "models/core/sequencer.h"

namespace tilesim {

// One of each unit, and a sequencer for each tile that may be resident in each lane.
class Core : public sc_core::sc_module {
 public:
  Core(const sc_core::sc_module_name& name, Agenda& agenda, const CoreParameters& parameters,
       int number, Contents& contents, Probe& probe);

  // Runs the core's share of the kernel.
  void start(KernelRun& kernel);
  const std::vector<Sequencer*>& running() const { return running_; }

  Scratchpad scratchpad;
  Dma dma;  // its `memories`, `interconnect`, `chips` and `multicasts` are for the caller to bind
  ComputeUnit compute;

 private:
  int slots_of_lane_;
  CoreBytes claimed_;
  std::vector<Sequencer*> running_;
  std::deque<Sequencer> sequencers_;
};

}  // namespace tilesim
