#pragma once

#include "sim/workload/workload.h"

namespace tilesim {

// Gives each tensor its view of DRAM, and marks the ops that thereby cost nothing.
void place_tensors(Workload& workload, const WorkloadSpec& spec);

}  // namespace tilesim
