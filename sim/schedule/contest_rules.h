#pragma once

#include "sim/schedule/diagnostic.h"
#include "sim/schedule/schedule.h"

namespace tilesim {

// What the machine can run but the contest forbade. Nothing, for other workloads.
Diagnostics contest_warnings(const Workload& workload, const Schedule& schedule);

}  // namespace tilesim
