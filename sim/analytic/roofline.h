#pragma once

#include <cstdint>

#include "sim/hardware/hardware.h"
#include "sim/lowering/subgraph_plan.h"

namespace tilesim {

// The time that one step takes of each resource, at its peak rate.
struct StepCost {
  Cycles compute;
  Cycles memory;

  Cycles cycles() const { return std::max(compute, memory); }
};

StepCost cost_step(const Step& step, const Hardware& hardware);

struct SubgraphCost {
  Cycles cycles;
  // Sums over the steps of all cores.
  Cycles compute;
  Cycles memory;
  std::int64_t steps = 0;
  std::int64_t loads = 0;
  Volume loaded;
  Volume stored;
  Volume working_set;  // the peak
};

// One core takes the sum of its steps. The subgraph takes as long as its slowest core, and at
// least as long as the traffic of all cores needs.
class CostSum {
 public:
  CostSum(const SubgraphPlan& plan, const Hardware& hardware) : plan_(plan), hardware_(hardware) {}

  // Give it the cores one after another.
  void add(int core, const Step& step, std::int64_t times);
  Cycles cycles() const;
  SubgraphCost total() const;

 private:
  const SubgraphPlan& plan_;
  const Hardware& hardware_;
  SubgraphCost total_;
  int core_ = 0;
  Cycles on_core_;
};

// Step by step: the definition that closed_form_cost() is held to.
// This makes every step: it is the definition, which tests hold closed_form_cost() to.
SubgraphCost cost_subgraph(const SubgraphPlan& plan, const Hardware& hardware);

}  // namespace tilesim
