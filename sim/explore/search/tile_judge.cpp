#include "sim/explore/search/tile_judge.h"

#include <algorithm>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/evaluate/analysis/estimate.h"
#include "sim/evaluate/analysis/roofline.h"
#include "sim/explore/search/tile_sizes.h"
#include "sim/ir/program/cluster_peers.h"
#include "sim/ir/program/step_builder.h"
#include "sim/ir/program/step_samples.h"
#include "sim/ir/schedule/extra_rules.h"
#include "sim/ir/schedule/validity.h"

namespace tilesim {
namespace {

// Between kernels that the estimate can hardly tell apart, these favour the one with fewer steps,
// which is quicker to simulate, and with less traffic, which leaves the memory to others.
constexpr Cycles kStepPenalty{8};
constexpr double kTrafficPenalty = 0.04;
// The estimate does not see the cores of a cluster hold each other up, or resident tiles fall into
// step. So each of those has to gain this much.
constexpr double kSharingPenalty = 0.05;

LoopNest stated_nest(const Goal& goal, const Fusion& fusion, const Group& group) {
  KernelGraph graph = KernelGraph::of(goal.workload, fusion, group.resident, group.retained);
  graph.finish(goal.hardware, ExecutionRules::kVersion1, 1);
  return loop_nest_of(graph);
}

// Registers whose size the config does not state are taken to hold no more than the scratchpad.
Bytes register_limit(const Goal& goal) {
  return goal.hardware.accumulator_capacity.value_or(goal.hardware.scratchpad.capacity);
}

Cycles time_of_traffic(const Estimate& estimate, const Hardware& hardware) {
  if (hardware.managed.empty()) return estimate.traffic / hardware.chip_bandwidth();
  Cycles sum = estimate.busy[hardware.cache ? Unit::kCache : Unit::kDram];
  for (std::size_t index = 0; index < hardware.managed.size(); ++index)
    sum += estimate.busy[unit_of(managed_memory(index))];
  return sum;
}

// The subgraphs that follow count on these shares, since they don't know the tiles.
bool holds_no_more_than_assumed(const SubgraphPlan& plan) {
  return std::ranges::all_of(plan.held, [&](TensorId tensor) {
    return plan.share_of(tensor).bytes <= plan.assumed_share_of(tensor).bytes;
  });
}

}  // namespace

TileJudge::TileJudge(const Goal& goal, const Group& group)
    : goal_(goal),
      group_(group),
      trial_{{subgraph_of(goal, group, {})}},
      fusion_(fusion_of(goal.workload, group)),
      nest_(stated_nest(goal, fusion_, group)) {}

Subgraph& TileJudge::adopt(const TileChoice& choice) {
  Subgraph& subgraph = trial_.subgraphs[0];
  if (std::exchange(outputs_reversed_, choice.outputs_reversed) != choice.outputs_reversed)
    subgraph = subgraph_of(goal_, group_, choice);
  choice.apply_to(subgraph);
  return subgraph;
}

SubgraphPlan TileJudge::plan_for(const TileChoice& choice) {
  return {goal_.workload, goal_.hardware, adopt(choice), group_.resident};
}

double TileJudge::tiles_of(const Granularity& granularity) const {
  return fusion_.grid(granularity).tiles();
}

bool TileJudge::could_fit(const Granularity& granularity) const {
  const Tensor& output = goal_.workload[fusion_.outputs()[0]];
  const Bytes tile = output.space(*TensorTiles(output, granularity).box({}));
  return (tile <= goal_.hardware.working_set_limit || !group_.retained.empty() ||
          goal_.hardware.stores_from_accumulators) &&
         tiles_of(granularity) <= limits::kSteps;
}

Bytes TileJudge::space_for(const Granularity& granularity) try {
  if (tiles_of(granularity) > limits::kSteps) return {};
  if (looks_up_too_many_rows(goal_.workload, group_.ops, granularity)) return Bytes(limits::kCount);
  const SubgraphPlan plan = plan_for({granularity});
  ScratchStep step;
  Bytes most;
  for (const Kernel& kernel : plan.kernels) {
    // The padding spares the first tile of an image part of its halo.
    const TilePlace place{0, nest_.tiles_repeat ? 0 : (kernel.grid.rows - 1) / 2, 0};
    StepBuilder builder(kernel);
    for (const Kernel::Phase& phase : kernel.phases) {
      const std::int64_t steps = builder.enter_tile(phase, place);
      for (std::int64_t index = 0; index < steps; index += std::max<std::int64_t>(steps - 1, 1)) {
        builder.build(index, *step);
        most = std::max(most, kernel.working_set(*step).scratchpad());
      }
    }
  }
  return most;
} catch (const InputError&) {  // past a limit
  return Bytes(limits::kCount);
}

bool TileJudge::keeps_rules(const TileChoice& choice) {
  adopt(choice);
  if (goal_.workload.chips > 1 && collective_after_producer(goal_.workload, group_.ops))
    return false;
  return !goal_.keeps_extra_rules || extra_warnings(goal_.workload, trial_).empty();
}

// A file that keeps to extra rules has no names for orders, and lists every tile. The limit on its
// size is on a whole schedule, so each op has its share.
bool TileJudge::has_too_many_steps(const SubgraphPlan& plan) const {
  const double share = static_cast<double>(group_.ops.size()) / goal_.workload.ops.size();
  const Kernel& kernel = plan.kernels[0];
  const bool is_listed = goal_.keeps_extra_rules && kernel.walk.traversal() != Traversal::kRaster;
  if (is_listed && kernel.grid.tiles() > share * limits::kValues / 4) return true;
  if (!may_sample() || std::isinf(goal_.most_irregular_steps)) return false;
  return steps_made_for_classes(kernel, nest_) * static_cast<double>(1 + peers_to_follow(kernel)) >
         goal_.most_irregular_steps;
}

bool TileJudge::every_step_fits(const SubgraphPlan& plan) const {
  return std::ranges::all_of(plan.kernels, [](const Kernel& kernel) {
    const LoopNest& nest = kernel.nest();
    if (samples_have_largest_step(kernel, nest)) return true;
    return for_each_step_class(kernel, nest,
                               [&](const StepTasks& step, std::int64_t /*times*/,
                                   const DealtTiles& /*tiles*/) { return kernel.fits(step); });
  });
}

Score TileJudge::by_roofline(const SubgraphPlan& plan, Cycles limit, bool must_be_exact) const {
  constexpr double kMostStepsMade = 32;
  static const DealtTiles on_one_core = DealtTiles::one_on(0);
  Score total;
  for (const Kernel& kernel : plan.kernels) {
    // Version 2 rewrites ops, depending on the tiles.
    const bool is_as_stated =
        rules() == ExecutionRules::kVersion1 && kernel.graph.added_tensors.empty();
    const LoopNest& nest = is_as_stated ? nest_ : kernel.nest();
    const bool samples = !must_be_exact && steps_made_for_classes(kernel, nest) > kMostStepsMade;
    // Samples count as one core's, and so much of them falls to the busiest.
    const double share =
        samples ? static_cast<double>(kernel.walk.rounds()) / kernel.grid.tiles() : 1;
    const Score before = total;
    CostSum sum(kernel);
    Cycles traffic;
    const auto add = [&](const StepTasks& step, std::int64_t times, const DealtTiles& tiles) {
      sum.add(step, times, tiles);
      if (goal_.hardware.managed.empty())
        traffic +=
            (step.loaded.bytes + step.stored.bytes) / goal_.hardware.chip_bandwidth() * times;
      total = {before.cycles + std::max(sum.cycles() * share, traffic), total.steps + times};
      return kernel.fits(step) &&
             step.accumulator_space[MemoryId::kAccumulators] <= register_limit(goal_) &&
             total.reaches(limit);
    };
    const auto add_sample = [&](const StepTasks& step, std::int64_t tiles, std::int64_t steps) {
      return add(step, tiles * steps, on_one_core);
    };
    if (!(samples ? for_each_step_sample(kernel, nest, std::ref(add_sample))
                  : for_each_step_class(kernel, nest, std::ref(add))))
      return Score::worst();
  }
  return total;
}

Score TileJudge::by_estimate(const SubgraphPlan& plan, bool is_full) const {
  Estimate estimate = goal_.estimator->estimate(
      plan, is_full ? Estimator::Detail::kFull : Estimator::Detail::kRough);
  if (!estimate.fits || estimate.accumulator_memory > register_limit(goal_)) return Score::worst();
  estimate.cycles += estimate.deferred;
  if (goal_.cycles_per_joule > 0)
    return {estimate.cycles + Cycles(estimate.joules * goal_.cycles_per_joule), estimate.steps};
  const double steps_of_core = static_cast<double>(estimate.steps) / goal_.hardware.cores;
  const TileWalk& walk = plan.kernels.front().walk;
  const int kinds_of_sharing =
      (walk.cluster().size() > 1 ? 1 : 0) + (walk.resident_tiles() > 1 ? 1 : 0);
  return {estimate.cycles * (1 + kSharingPenalty * kinds_of_sharing) +
              kStepPenalty * steps_of_core +
              time_of_traffic(estimate, goal_.hardware) * kTrafficPenalty,
          estimate.steps};
}

Score TileJudge::rate(const TileChoice& choice, Cycles limit, bool must_be_exact) try {
  // Without index maps, each step has to follow those of its cluster's other cores.
  constexpr std::int64_t kMostFollowedCores = 4;
  if ((!nest_.has_index_maps && choice.cluster.size() > kMostFollowedCores) ||
      !keeps_rules(choice) ||
      looks_up_too_many_rows(goal_.workload, group_.ops, choice.granularity))
    return Score::worst();
  const SubgraphPlan plan = plan_for(choice);
  if (has_too_many_steps(plan) || !holds_no_more_than_assumed(plan)) return Score::worst();
  const Score score = goal_.is_roofline() ? by_roofline(plan, limit, must_be_exact)
                                          : by_estimate(plan, must_be_exact);
  const bool is_unchecked = must_be_exact && !goal_.is_roofline() && score.is_finite();
  return score.reaches(limit) && (!is_unchecked || every_step_fits(plan)) ? score : Score::worst();
} catch (const InputError&) {  // past a limit
  return Score::worst();
}

Score TileJudge::score(const TileChoice& choice, Cycles limit) { return rate(choice, limit, true); }

Score TileJudge::full_estimate(const TileChoice& choice) {
  return by_estimate(plan_for(choice), true);
}

Score TileJudge::quick_score(const TileChoice& choice, Cycles limit) {
  return rate(choice, limit, false);
}

}  // namespace tilesim
