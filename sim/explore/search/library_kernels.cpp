#include "sim/explore/search/library_kernels.h"

#include <algorithm>
#include <cmath>

#include "sim/explore/search/tile_judge.h"
#include "sim/ir/schedule/defaults.h"

namespace tilesim {
namespace {

std::vector<const Op*> working_ops(const Workload& workload, const Group& group) {
  std::vector<const Op*> ops = fusion_of(workload, group).ops_as_run();
  std::erase_if(ops, [](const Op* op) { return op->is_free; });
  return ops;
}

// An activation of one tensor, times another as large.
bool is_gated_activation(const Workload& workload, const std::vector<const Op*>& ops) {
  if (ops.size() != 2) return false;
  const Op& gate = *ops[0];
  const Op& product = *ops[1];
  const auto is_as_large = [&](TensorId input) {
    return workload[input].whole == workload[product.output].whole;
  };
  return gate.rule->kind() == OpKind::kGate && product.rule->kind() == OpKind::kMultiply &&
         product.inputs.size() == 2 && std::ranges::all_of(product.inputs, is_as_large);
}

std::int64_t step_in_library(const Goal& goal, const std::vector<const Op*>& ops) {
  const Library& library = goal.hardware.library;
  if (ops.size() == 1 && ops[0]->is_norm()) return library.norm_step;
  return is_gated_activation(goal.workload, ops) ? library.gated_activation_step : 0;
}

bool attends(const SubgraphPlan& plan) {
  return std::ranges::any_of(plan.kernels, [](const Kernel& kernel) {
    return std::ranges::any_of(kernel.graph.ops, &KernelOp::has_running_softmax);
  });
}

// Where its tiles leave cores idle it splits the keys, though into no part of only a few steps.
std::optional<TileChoice> attention_kernel(const Goal& goal, const Group& group) {
  constexpr std::int64_t kFewestSteps = 4;
  const Hardware& hardware = goal.hardware;
  const auto multiplies = [&](OpId op) { return goal.workload[op].is_product(); };
  if (hardware.library.attention_tiles.empty() || std::ranges::none_of(group.ops, multiplies))
    return std::nullopt;
  Subgraph whole = subgraph_of(goal, group, {});
  whole.granularity = whole_tile(goal.workload, whole);
  whole.resident_tiles = 1;
  const SubgraphPlan plan(goal.workload, hardware, whole);
  std::optional<Product> tile;
  for (const Product& listed : hardware.library.attention_tiles) {
    if (listed.n >= whole.granularity.w && (!tile || listed.n < tile->n)) tile = listed;
  }
  if (!attends(plan) || !tile || 2 * whole.granularity.h < tile->m) return std::nullopt;
  TileChoice choice{.granularity = {whole.granularity.w, tile->m, tile->k}, .resident_tiles = 1};
  const auto has_mask = [](const Op* op) { return op->rule->has_mask(); };
  if (std::ranges::any_of(plan.fusion.ops_as_run(), has_mask))
    choice.traversal = Traversal::kBalanced;
  const auto idle =
      static_cast<std::int64_t>(hardware.cores / plan.fusion.grid(choice.granularity).tiles());
  choice.split =
      std::max<std::int64_t>(std::min(idle, whole.granularity.k / (tile->k * kFewestSteps)), 1);
  return choice;
}

}  // namespace

TileChoice elementwise_kernel(const Tensor& result, std::int64_t elements,
                              const Hardware& hardware) {
  // A GPU's core holds two blocks of the most threads that one may have.
  constexpr std::int64_t kBlocks = 2;
  const Product& multiples = hardware.tile_multiples;
  const std::int64_t w = std::min(round_up(elements, multiples.n), result.whole.columns());
  const std::int64_t rows = std::max<std::int64_t>(elements / w, 1);
  const std::int64_t h = std::min(round_up(rows, multiples.m), result.whole.rows());
  return {.granularity = {w, h, round_up(elements, multiples.k), ceil_div(rows, h)},
          .buffers = 1,
          .resident_tiles = std::min<std::int64_t>(kBlocks, hardware.sequencer.resident_tiles)};
}

std::optional<RatedChoice> library_kernel(const Goal& goal, const Group& group) {
  const std::int64_t elements = step_in_library(goal, working_ops(goal.workload, group));
  const Tensor& result = goal.workload[goal.workload[group.ops.back()].output];
  if (result.is_image || goal.workload.extra_rules) return std::nullopt;
  const std::optional<TileChoice> choice = elements > 0
                                               ? elementwise_kernel(result, elements, goal.hardware)
                                               : attention_kernel(goal, group);
  if (!choice) return std::nullopt;
  const Score score = TileJudge(goal, group).score(*choice, Score::worst().cycles);
  return score.is_finite() ? std::optional(RatedChoice{*choice, score}) : std::nullopt;
}

Cycles attention_setup(const Hardware& hardware) {
  const Cycles setup = hardware.library.attention_launch - hardware.launch.matrix;
  return Cycles(std::max(std::round(setup.count()), 0.0));
}

void add_library_style(const Goal& goal, Subgraph& subgraph) {
  const Cycles setup = attention_setup(goal.hardware);
  const bool is_listed =
      std::ranges::any_of(goal.hardware.library.attention_tiles, [&](const Product& tile) {
        return tile.m == subgraph.granularity.h && tile.k == subgraph.granularity.k;
      });
  if ((setup == Cycles(0) && !is_listed) || !attends({goal.workload, goal.hardware, subgraph}))
    return;
  subgraph.style.setup = setup;
  // Such a kernel has room for one tile's queries only.
  subgraph.style.persistent = !is_listed;
}

}  // namespace tilesim
