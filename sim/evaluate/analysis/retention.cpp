#include "sim/evaluate/analysis/retention.h"

#include <algorithm>

#include "sim/evaluate/analysis/box_set.h"
#include "sim/ir/program/step_classes.h"

namespace tilesim {
namespace {

bool reads_everything(const Kernel& kernel) {
  return std::ranges::all_of(kernel.graph.ops, [](const KernelOp& op) {
    return op.is_used && op.op->rule->copies_ranges();
  });
}

bool is_wholly_computed(const SubgraphPlan& plan, TensorId id) {
  BoxSet missing(plan.workload[id].whole);
  for (const Kernel& kernel : plan.kernels) {
    if (reads_everything(kernel)) return true;
    for_each_step(kernel,
                  [&](const StepTasks& step, std::int64_t /*times*/, const DealtTiles& /*tiles*/) {
                    for (const OpPart& part : step.parts) {
                      const KernelTensor& result = kernel.graph.tensors[part.result.tensor];
                      if (result.id == id && !result.is_added) missing.remove(part.result.box);
                    }
                    return !missing.boxes().empty();
                  });
  }
  return missing.boxes().empty();
}

}  // namespace

std::optional<TensorId> partly_computed_retained(const SubgraphPlan& plan) {
  for (const TensorId id : plan.held) {
    if (plan.retains(id) && plan.fusion.is_ephemeral(id) && !is_wholly_computed(plan, id))
      return id;
  }
  return std::nullopt;
}

}  // namespace tilesim
