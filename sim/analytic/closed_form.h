#pragma once

#include "sim/analytic/roofline.h"

namespace tilesim {

// The figures of cost_subgraph(), from classes of equal tiles and steps.
SubgraphCost closed_form_cost(const SubgraphPlan& plan, const Hardware& hardware);

}  // namespace tilesim
