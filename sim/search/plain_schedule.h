#pragma once

#include "sim/hardware/hardware.h"
#include "sim/schedule/schedule.h"

namespace tilesim {

// A fair first schedule, made without a search: each op with its pointwise epilogue, nothing
// retained, and tiles that suit the matrix unit and fit the scratchpad. It keeps to the contest's
// rules. If even one element of an op does not fit, check() says so of the result.
Schedule plain_schedule(const Workload& workload, const Hardware& hardware);

}  // namespace tilesim
