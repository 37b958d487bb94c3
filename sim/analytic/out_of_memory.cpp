#include "sim/analytic/out_of_memory.h"

#include <fmt/core.h>

#include "sim/analytic/step_classes.h"
#include "sim/base/text.h"
#include "sim/lowering/demand.h"
#include "sim/lowering/step_builder.h"

namespace tilesim {
namespace {

// In the unit that the user stated the capacity in, or is likely to.
std::string amount(Bytes bytes, const Workload& workload, const Hardware& hardware) {
  return workload.contest ? counted(bytes.count() / hardware.element_bytes, "element")
                          : counted(bytes.count(), "byte");
}

std::string describe_step(const SubgraphPlan& plan, const Step& step, std::size_t subgraph,
                          const Hardware& hardware) {
  const Workload& workload = plan.workload;
  std::vector<std::string> resident;
  const auto add = [&](std::string_view role, TensorId id, const Box& box) {
    resident.push_back(fmt::format("{} {} {} ({})", role, workload.label(id),
                                   box_text(box, workload[id].shape.size()),
                                   amount(space_of(workload[id], box).bytes, workload, hardware)));
  };
  for (const TensorId tensor : plan.held) add("retained", tensor, workload[tensor].whole);
  for (const Piece& output : step.outputs) add("output", output.tensor, output.box);
  if (const Bytes extra = accumulator_space(step, hardware).bytes; extra > Bytes(0)) {
    resident.push_back(fmt::format("accumulators ({} more)", amount(extra, workload, hardware)));
  }
  for (const Piece& slice : step.slices) add("input", slice.tensor, slice.box);

  const char* remedy = plan.held.empty() ? "Lower w, h or k" : "Retain less, or lower w, h or k";
  if (plan.granularity == Granularity{}) remedy = "Fuse less, or raise scratchpad.capacity";
  if (plan.held_space.bytes >= hardware.working_set_limit) remedy = "Retain less";
  return fmt::format(
      "step {} of tile {} in subgraph {} needs {}, and the scratchpad holds {}. Resident: {}. {}",
      step.index, step.tile, subgraph,
      amount(working_set(plan, step, hardware).bytes, workload, hardware),
      amount(hardware.working_set_limit, workload, hardware), listed(resident, 16), remedy);
}

}  // namespace

Diagnostic out_of_memory(const SubgraphPlan& plan, std::size_t subgraph, const Hardware& hardware) {
  Diagnostic fault{Severity::kError, "out-of-memory", subgraph};
  const auto fits = [&](int /*core*/, const Step& step, std::int64_t /*times*/) {
    if (working_set(plan, step, hardware).bytes <= hardware.working_set_limit) return true;
    fault.message = describe_step(plan, step, subgraph, hardware);
    return false;
  };
  for_each_step_class(plan, regularity_of(plan.workload, plan.fusion), hardware.cores, fits);
  return fault;
}

Diagnostic never_fits(const Workload& workload, OpId op, Bytes needed, const Hardware& hardware) {
  return {Severity::kError, "out-of-memory", std::nullopt,
          fmt::format("{} ({}) needs {} even with tiles of one element, and the scratchpad holds "
                      "{}; raise {}",
                      workload.label(op), workload[op].type, amount(needed, workload, hardware),
                      amount(hardware.working_set_limit, workload, hardware),
                      workload.contest ? "the capacity" : "scratchpad.capacity")};
}

}  // namespace tilesim
