#include "sim/explore/search/search.h"

#include <algorithm>
#include <future>
#include <map>

#include "sim/evaluate/analysis/estimate.h"
#include "sim/evaluate/analysis/out_of_memory.h"
#include "sim/explore/search/annealing.h"
#include "sim/explore/search/energy_search.h"
#include "sim/explore/search/mapper.h"
#include "sim/explore/search/memory_plan.h"
#include "sim/explore/search/plain_schedule.h"
#include "sim/explore/search/simulated_choice.h"
#include "sim/explore/search/tile_judge.h"
#include "sim/ir/program/cluster_peers.h"

namespace tilesim {
namespace {

// A few times as many as the plain schedule's longest subgraph, whose tiles are about the largest.
double most_irregular_steps(const Goal& goal, const Schedule& plain) {
  double most = std::max(256, 8 * goal.hardware.cores);
  for (const Subgraph& subgraph : plain.subgraphs) {
    const SubgraphPlan plan(goal.workload, goal.hardware, subgraph);
    for (const Kernel& kernel : plan.kernels)
      most = std::max(most, steps_made_for_classes(kernel, kernel.nest()) *
                                static_cast<double>(1 + peers_to_follow(kernel)));
  }
  return 4 * most;
}

// Appends the group with `choice`, or with other tiles if the goal does not allow those.
bool add_tiled(const Goal& goal, const Group& group, const TileChoice& choice, Budget& budget,
               Mapping& mapping) {
  TileJudge judge(goal, group);
  if (judge.quick_score(choice, Score::worst().cycles).is_finite()) {
    mapping.push_back({group, choice});
    return true;
  }
  const RatedChoice best =
      Mapper(goal, group, Mapper::Tiles::kAllowed, budget.stop_check()).refined();
  if (best.score.is_finite()) mapping.push_back({group, best.choice});
  return best.score.is_finite();
}

Mapping first_mapping(const Goal& goal, const Schedule& plain, Budget& budget,
                      Diagnostics& misfits) {
  Mapping mapping;
  std::multimap<Bytes, OpId, std::greater<>> too_large;
  for (const Subgraph& subgraph : plain.subgraphs) {
    const TileChoice choice = TileChoice::of(subgraph);
    if (add_tiled(goal, {.ops = subgraph.ops, .also_stored = subgraph.also_stored}, choice, budget,
                  mapping))
      continue;
    for (const OpId op : subgraph.ops) {
      const Group alone{{op}};
      if (add_tiled(goal, alone, choice, budget, mapping)) continue;
      mapping.push_back({alone});
      const Bytes needed = TileJudge(goal, alone).space_for({});
      if (needed > goal.hardware.working_set_limit) too_large.emplace(needed, op);
    }
  }
  for (const auto& [needed, op] : too_large)
    misfits.push_back(never_fits(goal.workload, op, needed, goal.hardware));
  return mapping;
}

void adopt(const Goal& goal, const Mapping& mapping, SearchResult& result) {
  result.schedule = finished_schedule(goal, mapping);
  result.verdict = check(goal.workload, result.schedule, goal.hardware, goal.keeps_extra_rules);
  for (std::size_t index = 0; index < mapping.size(); ++index)
    result.schedule.subgraphs[index].claimed = result.verdict.subgraphs[index].cycles;
}

// The roofline is blind to much that decides a run, so a second search, by the estimate, gives its
// pick a rival. With a CPU for each, both have all their time.
std::array<Annealed, 2> pick_and_rival(const Goal& by_roofline, const Goal& by_estimate,
                                       const Mapping& start, const SearchOptions& options,
                                       Budget& budget) {
  const double share = options.meter ? 0.35 : 0.7;
  if (options.threads < 2) {
    Annealed pick = anneal(by_roofline, start, options.seed, budget);
    budget.begin("estimating", share);
    return {std::move(pick), anneal(by_estimate, start, options.seed, budget)};
  }
  budget.begin("estimating", share);
  Budget beside = budget.for_other_thread();
  std::future<Annealed> pick = std::async(
      std::launch::async, [&] { return anneal(by_roofline, start, options.seed, beside); });
  Annealed rival = anneal(by_estimate, start, options.seed, budget);
  while (pick.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
    budget.overrun();
  budget.count_iterations_of(beside);
  return {pick.get(), std::move(rival)};
}

void refine_by_simulation(const Goal& goal, const Mapping& start, const Mapping& pick,
                          Annealed rival, const SearchOptions& options, Budget& budget,
                          SearchResult& result) {
  SimulatedChoice& findings = result.simulated.emplace(SimulatedChoice{result.verdict.cycles()});
  if (options.meter) {
    rival = search_for_energy(goal, start, rival.mapping, options, budget, findings);
  } else {
    rival.mapping =
        decide_by_simulation(goal, pick, rival.mapping, start, options, budget, findings);
  }
  adopt(goal, rival.mapping, result);
  result.end = budget.overrun().value_or(rival.end);
}

}  // namespace

SearchResult search_schedule(const Workload& workload, const Hardware& hardware,
                             const SearchOptions& options) {
  Budget budget(options);
  budget.begin("searching", options.meter ? 0.05 : options.simulator ? 0.3 : 1);
  PlainSchedule plain = plain_schedule(workload, hardware, options.kernel_timer);
  if (!plain.obstacles.empty()) return {.verdict = Verdict::of_no_schedule(plain.obstacles)};
  SearchResult result{.schedule = std::move(plain.schedule)};
  Goal goal{workload, hardware, nullptr, options.strict && workload.extra_rules};
  goal.channels_last = result.schedule.is_channels_last();
  if (Schedule results_only = result.schedule; !results_only.subgraphs.empty()) {
    place_results(workload, hardware, results_only);
    goal.placement = results_only.subgraphs[0].placement;
  }
  goal.most_irregular_steps = most_irregular_steps(goal, result.schedule);
  const Mapping start = first_mapping(goal, result.schedule, budget, result.verdict.diagnostics);
  if (!result.verdict.valid())
    return {.verdict = Verdict::of_no_schedule(result.verdict.diagnostics)};

  Estimator estimator(hardware);
  Goal by_estimate = goal;
  by_estimate.estimator = &estimator;
  const auto [pick, rival] =
      options.simulator ? pick_and_rival(goal, by_estimate, start, options, budget)
                        : std::array{anneal(goal, start, options.seed, budget), Annealed{}};
  adopt(goal, pick.mapping, result);
  result.end = pick.end;
  if (options.simulator && result.verdict.valid())
    refine_by_simulation(by_estimate, start, pick.mapping, rival, options, budget, result);
  if (!result.verdict.valid()) {
    result.simulated.reset();
    adopt(goal, start, result);
  }
  result.iterations = budget.total_iterations();
  return result;
}

}  // namespace tilesim
