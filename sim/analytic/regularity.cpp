#include "sim/analytic/regularity.h"

#include <algorithm>
#include <array>
#include <map>

namespace tilesim {
namespace {

// The ways in which the steps ask for one tensor.
struct Roles {
  std::array<LoopSet, kMaxRank> cut_by;
  bool as_tile = false;
  std::int64_t strip_level = 0;  // products and strips between it and the tile, at most
};

// No real range starts below 0, so these show where an op copies each loop's range to.
constexpr std::int32_t mark_of(int loop) { return -1 - loop; }

std::vector<Need> marked_needs(const Op& op) {
  Box box;
  for (int axis = 0; axis < kMaxRank; ++axis) box[axis].begin = mark_of(axis);
  std::vector<Need> needs;
  op.rule->needs(box, Range::between(mark_of(kReductionLoop), op.reduction), needs);
  return needs;
}

void pass_down(const Op& op, const Roles& result, const Need& need, Roles& operand) {
  operand.as_tile |= result.as_tile && !op.is_product();
  if (op.is_product() || result.strip_level > 0)
    operand.strip_level = std::max(operand.strip_level, result.strip_level + 1);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    const int loop = mark_of(need.box[axis].begin);
    if (loop == kReductionLoop) {
      if (result.as_tile) operand.cut_by[axis].set(kReductionLoop);
    } else if (loop >= 0) {
      operand.cut_by[axis] |= result.cut_by[loop];
    }
  }
}

}  // namespace

Regularity regularity_of(const Workload& workload, const Fusion& fusion) {
  Regularity regularity;
  // Results before their operands, and then the subgraph's inputs.
  std::map<std::pair<std::int64_t, TensorId>, Roles> tensors;
  const auto roles_of = [&](TensorId id) -> Roles& {
    return tensors[{fusion.produces(id) ? -workload[*workload[id].producer].rank : 1, id}];
  };
  for (const TensorId output : fusion.outputs()) {
    if (workload[output].is_image) return {.holds = false};
    Roles& roles = roles_of(output);
    roles.as_tile = true;
    for (int axis = 0; axis < kMaxRank; ++axis) roles.cut_by[axis].set(axis);
  }
  for (const auto& [key, roles] : tensors) {
    for (const LoopSet& loops : roles.cut_by) {
      if (loops.count() > 1) regularity.meetings.push_back(loops);
    }
    if (!fusion.produces(key.second)) continue;
    const Op& op = workload[*workload[key.second].producer];
    if (!op.rule->copies_ranges()) return {.holds = false};
    regularity.history = std::max(regularity.history, roles.strip_level + 1);
    if (op.is_product()) regularity.reductions.push_back(op.reduction);
    for (const Need& need : marked_needs(op))
      pass_down(op, roles, need, roles_of(op.inputs[need.operand]));
  }
  return regularity;
}

}  // namespace tilesim
