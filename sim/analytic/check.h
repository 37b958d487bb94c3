#pragma once

#include <vector>

#include "sim/analytic/roofline.h"
#include "sim/schedule/diagnostic.h"

namespace tilesim {

struct Verdict {
  Diagnostics diagnostics;
  std::vector<SubgraphCost> subgraphs;  // of an invalid schedule too

  bool valid() const;
  Cycles cycles() const;
  std::int64_t steps() const;
};

// Finds all of a schedule's faults, and its analytic cost. `strict` makes warnings errors.
// Refuses a schedule past the limit on steps.
Verdict check(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
              bool strict = false);

}  // namespace tilesim
