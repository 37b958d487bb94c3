#pragma once

#include "sim/schedule/diagnostic.h"
#include "sim/schedule/schedule.h"

namespace tilesim {

// Every error but `out-of-memory`, which needs the steps.
Diagnostics structural_errors(const Workload& workload, const Schedule& schedule);

}  // namespace tilesim
