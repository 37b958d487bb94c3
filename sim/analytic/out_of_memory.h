#pragma once

#include "sim/hardware/hardware.h"
#include "sim/lowering/subgraph_plan.h"
#include "sim/schedule/diagnostic.h"

namespace tilesim {

// Names a step of a subgraph that does not fit, and what is resident in it.
Diagnostic out_of_memory(const SubgraphPlan& plan, std::size_t subgraph, const Hardware& hardware);

// For an op that needs so much with the smallest of tiles.
Diagnostic never_fits(const Workload& workload, OpId op, Bytes needed, const Hardware& hardware);

}  // namespace tilesim
