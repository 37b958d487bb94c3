#include "sim/analytic/check.h"

#include <algorithm>

#include "sim/analytic/closed_form.h"
#include "sim/analytic/out_of_memory.h"
#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/schedule/contest_rules.h"
#include "sim/schedule/validity.h"

namespace tilesim {
namespace {

template <class Visit>
void for_each_plan(const Workload& workload, const Schedule& schedule, Visit&& visit) {
  for (std::size_t index = 0; index < schedule.subgraphs.size(); ++index) {
    at_place(fmt::format("subgraph {}", index), [&] {
      visit(index, SubgraphPlan(workload, schedule.subgraphs[index], schedule.resident_in(index)));
    });
  }
}

void require_few_enough_steps(const Workload& workload, const Schedule& schedule) {
  double steps = 0;
  for_each_plan(workload, schedule, [&](std::size_t /*index*/, const SubgraphPlan& plan) {
    steps += most_steps(plan);
    if (steps <= limits::kSteps) return;
    refuse("it takes the schedule to {} steps, and the limit is {}; use larger tiles or a larger k",
           with_commas(steps), with_commas(limits::kSteps));
  });
}

}  // namespace

bool Verdict::valid() const {
  return std::ranges::none_of(
      diagnostics, [](const Diagnostic& fault) { return fault.severity == Severity::kError; });
}

Cycles Verdict::cycles() const {
  Cycles sum;
  for (const SubgraphCost& subgraph : subgraphs) sum += subgraph.cycles;
  return sum;
}

std::int64_t Verdict::steps() const {
  std::int64_t sum = 0;
  for (const SubgraphCost& subgraph : subgraphs) sum += subgraph.steps;
  return sum;
}

Verdict check(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
              bool strict) {
  require_few_enough_steps(workload, schedule);
  Verdict verdict{structural_errors(workload, schedule)};
  Bytes traffic;
  for_each_plan(workload, schedule, [&](std::size_t index, const SubgraphPlan& plan) {
    const SubgraphCost& cost = verdict.subgraphs.emplace_back(closed_form_cost(plan, hardware));
    if (cost.working_set.bytes > hardware.working_set_limit)
      verdict.diagnostics.push_back(out_of_memory(plan, index, hardware));
    traffic += cost.loaded.bytes + cost.stored.bytes;
    if (traffic > Bytes(limits::kCount))
      refuse("it takes the traffic past the limit of {} bytes", with_commas(limits::kCount));
  });
  for (Diagnostic& warning : contest_warnings(workload, schedule)) {
    if (strict) warning.severity = Severity::kError;
    verdict.diagnostics.push_back(std::move(warning));
  }
  std::ranges::stable_sort(verdict.diagnostics, {}, [](const Diagnostic& fault) {
    return std::pair(fault.severity, fault.subgraph);
  });
  return verdict;
}

}  // namespace tilesim
