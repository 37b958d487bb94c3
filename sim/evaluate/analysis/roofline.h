#pragma once

#include <cstdint>
#include <vector>

#include "sim/evaluate/analysis/floor.h"
#include "sim/ir/program/step_classes.h"
#include "sim/ir/program/subgraph_plan.h"
#include "sim/ir/program/tile_classes.h"

namespace tilesim {

// The time that one step takes of each resource, at its peak rate.
struct StepCost {
  Cycles compute;
  Cycles memory;
  Cycles matrix;  // the matrix unit's own part of `compute`

  Cycles cycles() const { return std::max(compute, memory); }
};

StepCost cost_step(const StepTasks& step, const Hardware& hardware);
// Of what the step loads and stores, the part that is not the DRAM's.
ByManagedMemory<Bytes> managed_traffic(const StepTasks& step);

struct SubgraphCost {
  Cycles cycles;
  // Sums over the steps of all cores.
  Cycles compute;
  Cycles memory;
  std::int64_t steps = 0;
  std::int64_t loads = 0;
  Volume loaded;
  Volume stored;
  Bytes received;                  // from other chips
  ByManagedMemory<Bytes> managed;  // the parts of `loaded` and `stored`
  CoreBytes working_set;           // the peak
  Elements working_set_elements;   // in the scratchpad

  Cycles matrix;             // useful multiply-adds at the peak rate, summed over the cores
  Floor floor;               // neither `cycles` nor `estimated` is below it
  Cycles estimated;          // see estimate.h
  std::int64_t split = 1;    // as far as there are steps to share
  std::int64_t buffers = 1;  // the pipeline depth that fits, in a typical step
  Cluster cluster;           // as far as there are tiles
  std::int64_t resident_tiles = 1;
  Bytes with_intermediates;  // the peak working set, with those that version 1 gives no room
  Cycles launch;
  UnitTimes estimated_busy;   // of a core's unit, the mean over the cores
  bool has_company = false;   // see Concurrency
  bool shares_loads = false;  // with its neighbours: by that, or by prefetching
};

// One core takes the sum of its steps. A kernel takes as long as its slowest core, and at least as
// long as the traffic of all cores needs.
class CostSum {
 public:
  explicit CostSum(const Kernel& kernel) : kernel_(kernel), hardware_(*kernel.hardware) {}

  void add(const StepTasks& step, std::int64_t times, const DealtTiles& tiles);
  Cycles cycles() const;
  // Adds the kernel to its subgraph.
  void add_to(SubgraphCost& subgraph) const;

 private:
  const Kernel& kernel_;
  const Hardware& hardware_;
  SubgraphCost total_;
  std::vector<Cycles> on_core_;
};

// From classes of equal tiles and steps. It leaves `floor` and `estimated` to check().
SubgraphCost closed_form_cost(const SubgraphPlan& plan);

// This makes every step: it is the definition, which tests hold closed_form_cost() to.
SubgraphCost cost_subgraph(const SubgraphPlan& plan);

}  // namespace tilesim
