#pragma once

#include "sim/search/search.h"

namespace tilesim {

// The engine, for SearchOptions::simulator. It refers to both arguments.
ScheduleTimer engine_simulator(const Workload& workload, const Hardware& hardware);

}  // namespace tilesim
