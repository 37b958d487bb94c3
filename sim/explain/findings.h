#pragma once

#include <string>
#include <vector>

#include "sim/explain/explainer.h"

namespace tilesim {

struct Finding {
  Cause cause{};
  std::size_t subgraph = 0;  // where it costs most
  Cycles cycles;             // in all subgraphs
  std::string message;       // what happens, and the remedy
};

// One for each cause that costs at least half a percent of the run, largest first.
std::vector<Finding> findings(const Workload& workload, const Schedule& schedule,
                              const Hardware& hardware, const Run& run,
                              const Explanation& explanation);

}  // namespace tilesim
