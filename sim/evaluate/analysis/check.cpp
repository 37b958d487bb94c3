#include "sim/evaluate/analysis/check.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/evaluate/analysis/core_limits.h"
#include "sim/evaluate/analysis/estimate.h"
#include "sim/evaluate/analysis/estimate/side_by_side.h"
#include "sim/evaluate/analysis/out_of_memory.h"
#include "sim/evaluate/analysis/placement_errors.h"
#include "sim/evaluate/analysis/retention.h"
#include "sim/ir/program/fingerprint.h"
#include "sim/ir/program/step_samples.h"
#include "sim/ir/schedule/extra_rules.h"
#include "sim/ir/schedule/validity.h"

namespace tilesim {
namespace {

template <class Visit>
void for_each_plan(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
                   Visit&& visit) {
  for (PlanStream plans(workload, schedule, hardware); const SubgraphPlan* plan = plans.next();)
    at_place(fmt::format("subgraph {}", plans.index()), [&] { visit(plans.index(), *plan); });
}

// Equal for subgraphs that cost the same.
Fingerprint print_of(const Fingerprints& fingerprints, const Schedule& schedule, std::size_t index,
                     const SubgraphPlan& plan) {
  Fingerprint print = fingerprints.of(schedule.subgraphs[index], schedule.resident_in(index));
  extend(print, plan.held_space.bytes.count(), plan.held_space.elements.count());
  return print;
}

// Steps and subgraphs that repeat cost a check nothing, so only the others have a limit that
// matters.
void require_checkable(const Workload& workload, const Schedule& schedule,
                       const Hardware& hardware) {
  double steps = 0;
  for_each_plan(workload, schedule, hardware, [&](std::size_t /*index*/, const SubgraphPlan& plan) {
    steps += most_steps(plan);
  });
  if (steps <= limits::kSteps) return;
  steps = 0;
  double irregular = 0;
  const Fingerprints fingerprints(workload, hardware, schedule.placement());
  std::unordered_set<Fingerprint> seen;
  for_each_plan(workload, schedule, hardware, [&](std::size_t index, const SubgraphPlan& plan) {
    steps += most_steps(plan);
    if (seen.insert(print_of(fingerprints, schedule, index, plan)).second) {
      for (const Kernel& kernel : plan.kernels)
        irregular += steps_made_for_classes(kernel, kernel.nest());
    }
    if (steps <= limits::kCount && irregular <= limits::kSteps) return;
    refuse(
        "it takes the schedule to {} steps, and more than {} of them would have to be checked one "
        "by one; use larger tiles or a larger k",
        with_commas(steps), with_commas(limits::kSteps));
  });
}

bool samples_tell_all(const SubgraphPlan& plan) {
  return plan.held.empty() && std::ranges::all_of(plan.kernels, [](const Kernel& kernel) {
           return samples_have_largest_step(kernel, kernel.nest());
         });
}

// Version 1 gives these no room, so only check() sees whether they fit.
bool has_uncounted_intermediates(const Kernel& kernel) {
  return kernel.rules == ExecutionRules::kVersion1 &&
         std::ranges::count(kernel.graph.tensors, KernelTensor::Room::kScratchpad,
                            &KernelTensor::room) > 0;
}

// Equal subgraphs are costed once. Their floors may differ, by what a cache has seen before.
class Costs {
 public:
  Costs(const Workload& workload, const Schedule& schedule, const Hardware& hardware)
      : schedule_(schedule),
        fingerprints_(workload, hardware, schedule.placement()),
        estimator_(hardware),
        unread_(hardware),
        cached_(hardware.cache ? hardware.cache->capacity : Bytes(0)) {}

  SubgraphCost of(std::size_t index, const SubgraphPlan& plan) {
    const Subgraph& subgraph = schedule_.subgraphs[index];
    const std::vector<TensorId> resident = schedule_.resident_in(index);
    const auto [entry, is_new] =
        known_.try_emplace(print_of(fingerprints_, schedule_, index, plan));
    auto& [known, estimate] = entry->second;
    if (is_new) {
      known = closed_form_cost(plan);
      if (samples_tell_all(plan)) {
        estimate = estimator_.estimate(plan);
      } else {
        estimate = estimator_.estimate(plan, known);
        estimate.cycles = std::max(estimate.cycles, known.compute * (1.0 / plan.hardware.cores));
      }
      known.estimated = estimate.cycles;
      known.estimated_busy = estimate.busy;
      known.launch = plan.launch_cost();
    }
    SubgraphCost cost = known;
    if (plan.hardware.cache) cost.estimated += delay_by_write_backs(plan, estimate);
    cost.floor = floor_of_subgraph(plan.workload, plan.hardware, plan.fusion, resident,
                                   subgraph.retained, &unread_, schedule_.placement());
    cost.cycles = at_least(cost.floor, cost.cycles);
    cost.estimated = at_least(cost.floor, cost.estimated);
    return cost;
  }

 private:
  // Those of earlier subgraphs' results, as far as the DRAM has no time to spare for them.
  Cycles delay_by_write_backs(const SubgraphPlan& plan, const Estimate& estimate) {
    const Cycles writing(cached_.enter(estimate.through_cache, estimate.left_dirty) /
                         DramRates(plan.hardware).sustained().count());
    const double busy = estimate.dram / std::max(estimate.cycles - plan.launch_cost(), Cycles(1));
    const Cycles spare = estimate.cycles - plan.launch_cost() - estimate.dram;
    return std::max(writing - spare, writing * (busy * busy));
  }

  const Schedule& schedule_;
  Fingerprints fingerprints_;
  Estimator estimator_;
  UnreadInputs unread_;
  CacheContents cached_;
  std::unordered_map<Fingerprint, std::pair<SubgraphCost, Estimate>> known_;
};

// Each subgraph might leave its results in a cache, but not all can; and none is charged for a
// fetch. They share what the run's floor then has beyond theirs, by their traffic.
void raise_to_floor_of_run(Verdict& verdict, Bytes traffic) {
  for (const auto figure : {&SubgraphCost::cycles, &SubgraphCost::estimated}) {
    const Cycles sum = verdict.sum_of(figure);
    const Cycles missing = at_least(verdict.floor, sum) - sum;
    if (missing == Cycles(0)) continue;
    for (SubgraphCost& cost : verdict.subgraphs)
      cost.*figure += missing * ((cost.loaded.bytes + cost.stored.bytes) / traffic);
  }
}

void add_faults_of_space(const SubgraphPlan& plan, const Schedule& schedule, std::size_t index,
                         const SubgraphCost& cost, Diagnostics& faults) {
  const Hardware& hardware = plan.hardware;
  if (!cost.working_set.fits_in(hardware.step_limit()))
    return faults.push_back(out_of_memory(plan, schedule, index));
  // A source with rules of its own says by those what takes room.
  if (cost.with_intermediates > hardware.working_set_limit && !plan.workload.extra_rules)
    faults.push_back(intermediates_overflow(plan, index));
  if (const std::optional<TensorId> tensor = partly_computed_retained(plan)) {
    faults.push_back(
        {Severity::kError, "retain-incomplete", index,
         fmt::format("subgraph {} retains {}, but computes only the part of it that its own ops "
                     "read; end a subgraph with {}, or stop retaining it",
                     index, plan.workload.label(*tensor),
                     plan.workload.label(*plan.workload[*tensor].producer))});
  }
}

void add_concurrency(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
                     Verdict& verdict) {
  const Concurrency concurrency(workload, schedule, hardware);
  estimate_side_by_side(workload, schedule, hardware, concurrency, verdict.subgraphs);
  for (std::size_t index = 0; index < verdict.subgraphs.size(); ++index) {
    SubgraphCost& cost = verdict.subgraphs[index];
    cost.has_company = concurrency.has_company(index);
    cost.shares_loads = cost.has_company || schedule.subgraphs[index].prefetch;
    if (index > 0) verdict.subgraphs[index - 1].shares_loads |= schedule.subgraphs[index].prefetch;
  }
  std::ranges::move(concurrency.warnings(), std::back_inserter(verdict.diagnostics));
}

}  // namespace

bool Verdict::valid() const {
  return std::ranges::none_of(
      diagnostics, [](const Diagnostic& fault) { return fault.severity == Severity::kError; });
}

Cycles Verdict::sum_of(Cycles SubgraphCost::*figure) const {
  Cycles sum;
  for (const SubgraphCost& subgraph : subgraphs) sum += subgraph.*figure;
  return sum;
}

std::int64_t Verdict::steps() const {
  std::int64_t sum = 0;
  for (const SubgraphCost& subgraph : subgraphs) sum += subgraph.steps;
  return sum;
}

Verdict check(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
              bool strict) {
  require_checkable(workload, schedule, hardware);
  Verdict verdict{structural_errors(workload, schedule)};
  std::ranges::move(errors_against_cores(schedule, hardware),
                    std::back_inserter(verdict.diagnostics));
  std::ranges::move(placement_errors(workload, schedule, hardware),
                    std::back_inserter(verdict.diagnostics));
  std::ranges::move(unaligned_tiles(workload, schedule, hardware),
                    std::back_inserter(verdict.diagnostics));
  Costs costs(workload, schedule, hardware);
  Bytes traffic;
  for_each_plan(workload, schedule, hardware, [&](std::size_t index, const SubgraphPlan& plan) {
    const SubgraphCost& cost = verdict.subgraphs.emplace_back(costs.of(index, plan));
    add_faults_of_space(plan, schedule, index, cost, verdict.diagnostics);
    traffic += cost.loaded.bytes + cost.stored.bytes;
    if (traffic > Bytes(limits::kCount))
      refuse("it takes the traffic past the limit of {} bytes", with_commas(limits::kCount));
  });
  add_concurrency(workload, schedule, hardware, verdict);
  verdict.floor = floor_of_run(workload, hardware, schedule.pinned, schedule.placement());
  if ((hardware.cache || !hardware.managed.empty()) && traffic > Bytes(0) && verdict.valid())
    raise_to_floor_of_run(verdict, traffic);
  for (const std::string& key : schedule.ignored_keys)
    verdict.diagnostics.push_back({Severity::kWarning, "ignored-key", std::nullopt, key});
  for (Diagnostic& warning : extra_warnings(workload, schedule)) {
    if (strict) warning.severity = Severity::kError;
    verdict.diagnostics.push_back(std::move(warning));
  }
  std::ranges::stable_sort(verdict.diagnostics, {}, [](const Diagnostic& fault) {
    return std::pair(fault.severity, fault.subgraph);
  });
  return verdict;
}

std::optional<Cycles> estimate_from_samples(const Workload& workload, const Schedule& schedule,
                                            const Hardware& hardware) {
  if (schedule.subgraphs.size() != 1 || !hardware.managed.empty() ||
      schedule.placement() != nullptr || !structural_errors(workload, schedule).empty() ||
      !errors_against_cores(schedule, hardware).empty())
    return std::nullopt;
  const SubgraphPlan plan(workload, hardware, schedule.subgraphs[0], schedule.resident_in(0));
  if (!samples_tell_all(plan) || most_steps(plan) > limits::kSteps ||
      std::ranges::any_of(plan.kernels, has_uncounted_intermediates))
    return std::nullopt;
  const Estimate estimate = Estimator(hardware).estimate(plan);
  if (!estimate.fits || estimate.traffic >= Bytes(limits::kCount)) return std::nullopt;
  UnreadInputs unread(hardware);
  return at_least(floor_of_subgraph(workload, hardware, plan.fusion, {}, {}, &unread),
                  estimate.cycles);
}

}  // namespace tilesim
