#include "sim/search/tile_judge.h"

#include <algorithm>

#include "sim/analytic/roofline.h"
#include "sim/analytic/step_classes.h"
#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/lowering/demand.h"
#include "sim/lowering/step_builder.h"
#include "sim/schedule/contest_rules.h"
#include "sim/search/pipeline_estimate.h"
#include "sim/search/step_samples.h"
#include "sim/search/tile_sizes.h"

namespace tilesim {

TileJudge::TileJudge(const Goal& goal, const Group& group)
    : goal_(goal),
      group_(group),
      fusion_(goal.workload, group.ops),
      regularity_(regularity_of(goal.workload, fusion_)),
      trial_{{subgraph_of(goal.workload, group, {})}} {}

Subgraph& TileJudge::adopt(const TileChoice& choice) {
  Subgraph& subgraph = trial_.subgraphs[0];
  if (std::exchange(outputs_reversed_, choice.outputs_reversed) != choice.outputs_reversed)
    subgraph = subgraph_of(goal_.workload, group_, choice);
  subgraph.granularity = choice.granularity;
  subgraph.traversal = choice.traversal;
  subgraph.output_mode = choice.output_mode;
  return subgraph;
}

Bytes TileJudge::space_for(const Granularity& granularity) try {
  if (grid_size(goal_.workload, fusion_.outputs(), granularity).tiles() > limits::kSteps) return {};
  if (looks_up_too_many_rows(goal_.workload, group_.ops, granularity)) return Bytes(limits::kCount);
  const SubgraphPlan plan(goal_.workload, adopt({granularity}), group_.resident);
  // The padding spares the first tile of an image part of its halo.
  const TilePlace place{0, regularity_.holds ? 0 : (plan.grid.rows - 1) / 2, 0};
  StepBuilder builder(plan);
  Bytes most;
  for (const SubgraphPlan::Phase& phase : plan.phases) {
    const std::int64_t steps = builder.enter_tile(phase, place);
    for (std::int64_t step = 0; step < steps; step += std::max<std::int64_t>(steps - 1, 1))
      most = std::max(most, working_set(plan, builder.build(step), goal_.hardware).bytes);
  }
  return most;
} catch (const InputError&) {  // past a limit
  return Bytes(limits::kCount);
}

bool TileJudge::keeps_rules(const TileChoice& choice) {
  adopt(choice);
  return !goal_.contest_rules || contest_warnings(goal_.workload, trial_).empty();
}

// About how many, beyond the few of a closed form.
double TileJudge::steps_to_make(const SubgraphPlan& plan) const {
  if (!regularity_.holds) return most_steps(plan);
  return goal_.hardware.cores > 1 ? plan.grid.tiles() : 0;
}

// The limits are on a whole schedule, so each op has its share of them. The contest's format has
// no names for orders, and lists every tile.
bool TileJudge::has_too_many_steps(const SubgraphPlan& plan) const {
  const double share = static_cast<double>(group_.ops.size()) / goal_.workload.ops.size();
  const bool is_listed = goal_.contest_rules && plan.walk.traversal() != Traversal::kRaster;
  if (is_listed && plan.grid.tiles() > share * limits::kValues / 4) return true;
  if (steps_to_make(plan) > goal_.most_irregular_steps) return true;
  double steps = plan.grid.tiles() * plan.phases.size();
  if (!regularity_.reductions.empty())
    steps *= ceil_div(std::ranges::max(regularity_.reductions), plan.granularity.k);
  return steps > share * limits::kSteps;
}

// `share` of the sum falls to the busiest core.
template <class Sum>
Score TileJudge::add_up(Sum sum, const SubgraphPlan& plan, bool samples, double share,
                        Cycles limit) const {
  const Hardware& hardware = goal_.hardware;
  Score score;
  Cycles traffic;
  const auto add = [&](int core, const Step& step, std::int64_t times) {
    sum.add(core, step, times);
    traffic += (step.loaded.bytes + step.stored.bytes) / hardware.chip_bandwidth() * times;
    score = {std::max(sum.cycles() * share, traffic), score.steps + times};
    return working_set(plan, step, hardware).bytes <= hardware.working_set_limit &&
           score.reaches(limit);
  };
  const bool passes = samples ? for_each_step_sample(plan, hardware.cores, add)
                              : for_each_step_class(plan, regularity_, hardware.cores, add);
  return passes ? score : Score::worst();
}

Score TileJudge::rate(const TileChoice& choice, Cycles limit, bool must_be_exact) try {
  constexpr double kMostStepsMade = 32;
  if (!keeps_rules(choice) ||
      looks_up_too_many_rows(goal_.workload, group_.ops, choice.granularity))
    return Score::worst();
  const SubgraphPlan plan(goal_.workload, adopt(choice), group_.resident);
  if (has_too_many_steps(plan)) return Score::worst();
  const bool samples = !must_be_exact && steps_to_make(plan) > kMostStepsMade;
  const double share = samples ? busiest_share(plan, goal_.hardware.cores) : 1;
  if (goal_.is_roofline())
    return add_up(CostSum(plan, goal_.hardware), plan, samples, share, limit);
  return add_up(PipelineEstimate(plan, goal_.hardware, *goal_.dram_rates, share), plan, samples, 1,
                limit);
} catch (const InputError&) {  // past a limit
  return Score::worst();
}

Score TileJudge::score(const TileChoice& choice, Cycles limit) { return rate(choice, limit, true); }

Score TileJudge::quick_score(const TileChoice& choice, Cycles limit) {
  return rate(choice, limit, false);
}

}  // namespace tilesim
