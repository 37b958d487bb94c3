#include "sim/analytic/closed_form.h"

#include "sim/analytic/step_classes.h"

namespace tilesim {

SubgraphCost closed_form_cost(const SubgraphPlan& plan, const Hardware& hardware) {
  CostSum sum(plan, hardware);
  for_each_step_class(plan, regularity_of(plan.workload, plan.fusion), hardware.cores,
                      [&](int core, const Step& step, std::int64_t times) {
                        sum.add(core, step, times);
                        return true;
                      });
  return sum.total();
}

}  // namespace tilesim
