#include "sim/ir/program/loop_nest.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace tilesim {
namespace {

// The ways in which the steps ask for one tensor.
struct Uses {
  std::array<LoopSet, kMaxRank> cut_by;
  bool is_asked_for = false;
  bool has_several_ways = false;
  bool as_tile = false;
  std::int64_t strip_level = 0;  // reductions and strips between it and the tile, at most

  LoopSet all_loops() const {
    return std::accumulate(cut_by.begin(), cut_by.end(), LoopSet(), std::bit_or<>{});
  }
};

// With no index map, any axis of the operand may change with any loop of the result.
void pass_down(const KernelOp& op, const Uses& result, const std::optional<IndexMap>& map,
               Uses& operand) {
  const bool reduces_tile = result.as_tile && op.reduction > 0;
  operand.as_tile |= result.as_tile && op.reduction == 0;
  if (op.reduction > 0 || result.strip_level > 0)
    operand.strip_level = std::max(operand.strip_level, result.strip_level + 1);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    LoopSet loops;
    if (!map) loops = result.all_loops();
    if (map && (*map)[axis] != kReductionLoop && (*map)[axis] != kNoLoop)
      loops = result.cut_by[(*map)[axis]];
    if (reduces_tile && (!map || (*map)[axis] == kReductionLoop)) loops.set(kReductionLoop);
    operand.has_several_ways |= operand.is_asked_for && loops != operand.cut_by[axis];
    operand.cut_by[axis] |= loops;
  }
  operand.is_asked_for = true;
}

void add_periods(const Periods& of_op, const Uses& result, LoopNest& nest) {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (of_op[axis] == 1) continue;
    nest.varies_along_k |= result.cut_by[axis][kReductionLoop];
    for (int loop = 0; loop < kMaxRank; ++loop) {
      std::int32_t& period = nest.periods[loop];
      if (result.cut_by[axis][loop])
        period = period == 1 || period == of_op[axis] ? of_op[axis] : 0;
    }
  }
}

}  // namespace

LoopNest loop_nest_of(const KernelGraph& graph) {
  LoopNest nest;
  std::vector<Uses> uses(graph.tensors.size());
  for (const int output : graph.outputs) {
    if (graph.tensors[output].is_also_stored) continue;  // it is made as its readers ask for it
    nest.tiles_repeat &= !graph[output].is_image;
    nest.first_tile_is_largest &= !graph[output].is_image;
    uses[output].as_tile = true;
    for (int axis = 0; axis < kMaxRank; ++axis) uses[output].cut_by[axis].set(axis);
  }
  for (auto op = graph.ops.rbegin(); op != graph.ops.rend(); ++op) {
    if (!op->is_used) continue;
    const Uses& result = uses[op->output];
    const bool is_strip = result.strip_level > 0;
    nest.tiles_repeat &= op->rule->copies_ranges();
    nest.has_index_maps &= op->rule->index_map(0).has_value();
    if (op->rule->varies_by_place()) add_periods(op->rule->traits().periods, result, nest);
    nest.first_tile_is_largest &= op->rule->first_box_needs_most();
    if (is_strip || op->reduction > 0) {
      // A window's halo depends on where its box lies, which for a strip may change with k.
      nest.steps_repeat &= op->rule->index_map(0) && !(is_strip && op->rule->makes_image());
      nest.grain = std::lcm(nest.grain, op->rule->reduction_grain());
    }
    nest.history = std::max(nest.history, result.strip_level + 1);
    for (int operand = 0; operand < std::ssize(op->inputs); ++operand)
      pass_down(*op, result, op->rule->index_map(operand), uses[op->inputs[operand]]);
  }
  nest.depends_on.reserve(uses.size());
  for (const Uses& tensor : uses) {
    nest.depends_on.push_back(tensor.all_loops());
    nest.asks_in_one_way &= !tensor.has_several_ways;
    for (const LoopSet& loops : tensor.cut_by) {
      if (loops.count() < 2) continue;
      nest.shared_axes.push_back(loops);
      nest.steps_repeat &= nest.tiles_repeat || !loops[kReductionLoop];
    }
  }
  return nest;
}

}  // namespace tilesim
