#pragma once

#include "sim/analytic/step_classes.h"

namespace tilesim {

// A quick stand-in for for_each_step_class() that is only nearly right: the first, a middle and the
// last of the rows, columns and steps, each made after the step that really comes before it. The
// steps of all cores count as core 0's.
bool for_each_step_sample(const SubgraphPlan& plan, int cores, const StepClassVisitor& visit);

// The share of the tiles that the busiest core gets.
double busiest_share(const SubgraphPlan& plan, int cores);

}  // namespace tilesim
