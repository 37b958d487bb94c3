#pragma once

#include <functional>

#include "sim/analytic/regularity.h"
#include "sim/lowering/subgraph_plan.h"

namespace tilesim {

// `step` stands for `times` steps of `core` that differ from it only in where they lie. Return
// false to stop.
using StepClassVisitor = std::function<bool(int core, const Step& step, std::int64_t times)>;

// Accounts for every step of the subgraph, core after core, and makes only a few of each class.
// Returns false if the visitor stopped it.
bool for_each_step_class(const SubgraphPlan& plan, const Regularity& regularity, int cores,
                         const StepClassVisitor& visit);

}  // namespace tilesim
