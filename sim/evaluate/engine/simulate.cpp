#include "sim/evaluate/engine/simulate.h"

#include "sim/base/bytes.h"
#include "sim/base/child_process.h"
#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/evaluate/engine/fast/whole_run_observer.h"
#include "sim/evaluate/engine/platform.h"
#include "sim/evaluate/engine/schedule_program.h"
#include "sim/evaluate/engine/value_check.h"

namespace tilesim {
namespace {

class Simulation {
 public:
  Simulation(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
             const SimulationOptions& options)
      : workload_(workload),
        schedule_(schedule),
        hardware_(hardware),
        options_(options),
        concurrency_(options.only ? Concurrency() : Concurrency(workload, schedule, hardware)) {}

  Run run(Observer* observer) {
    if (options_.segment) return {on_new_machine(&*options_.segment, observer)};
    if (options_.only) {
      const Segment alone{{{*options_.only}}};
      return {on_new_machine(&alone, observer)};
    }
    if (options_.fast) return {segment_by_segment(observer)};
    if (options_.verify) values_ = seeded_inputs(workload_, schedule_, hardware_);
    Run run{on_new_machine(nullptr, observer)};
    if (options_.verify)
      run.verification = compare_values(workload_, schedule_, hardware_, values_);
    return run;
  }

 private:
  std::vector<SubgraphRun> on_new_machine(const Segment* segment, Observer* observer,
                                          bool is_last = true) {
    MachineAccess machine;
    ScheduleProgram program(workload_, schedule_, hardware_, concurrency_,
                            {options_.verify, observer, options_.progress, segment, &machine,
                             options_.fast, options_.only ? Purpose::kTrial : Purpose::kResult});
    std::vector<SubgraphRun> runs =
        run_platform(program, hardware_, values_, observer, &machine, is_last);
    for (std::size_t index = 0; index < runs.size(); ++index)
      runs[index] = with_skipped(runs[index], program.skipped()[index]);
    return runs;
  }

  std::vector<SubgraphRun> segment_by_segment(Observer* observer) {
    const FastPlan plan(workload_, schedule_, hardware_, concurrency_);
    std::span<const SubgraphCost> costs;
    if (options_.verdict != nullptr) costs = options_.verdict->subgraphs;
    WholeRun whole(plan.repeats, costs);
    std::optional<WholeRunObserver> as_one;
    if (observer != nullptr) as_one.emplace(*observer, plan.repeats, costs);
    for (const Segment& segment : plan.segments) {
      if (as_one) as_one->begin_segment();
      const std::vector<SubgraphRun> runs =
          on_new_machine(&segment, as_one ? &*as_one : nullptr, &segment == &plan.segments.back());
      for (std::size_t entry = 0; entry < runs.size(); ++entry)
        whole.add(segment.entries[entry].subgraph, runs[entry]);
    }
    if (as_one) as_one->end_run();
    whole.add_repeats(plan.repeats.size());
    return whole.so_far();
  }

  const Workload& workload_;
  const Schedule& schedule_;
  const Hardware& hardware_;
  const SimulationOptions& options_;
  Concurrency concurrency_;
  MemoryValues values_;
};

std::string simulate_here(const Workload& workload, const Schedule& schedule,
                          const Hardware& hardware, const SimulationOptions& options) {
  Observers all(options.observers);
  Observer* observer = options.observers.empty() ? nullptr : &all;
  if (options.observers.size() == 1) observer = options.observers[0];
  const Run run = Simulation(workload, schedule, hardware, options).run(observer);

  std::vector<std::string> observed;
  observed.reserve(options.observers.size());
  for (Observer* each : options.observers) observed.push_back(each->finish(run));
  const Verification verification = run.verification.value_or(Verification{});
  return to_bytes(run.subgraphs, verification.passed, verification.detail, observed);
}

// Each slot for a resident tile is a module of every core, and building those takes time.
Hardware with_used_slots(Hardware hardware, const Schedule& schedule,
                         const SimulationOptions& options) {
  std::span<const Subgraph> subgraphs = schedule.subgraphs;
  if (options.only) subgraphs = subgraphs.subspan(*options.only, 1);
  int& slots = hardware.sequencer.resident_tiles;
  std::int64_t used = 1;
  for (const Subgraph& subgraph : subgraphs) {
    if (subgraph.rules != ExecutionRules::kVersion1)
      used = std::max(used, subgraph.resident_tiles.value_or(slots));
  }
  slots = static_cast<int>(std::min<std::int64_t>(slots, used));
  return hardware;
}

}  // namespace

void require_simulable_exactly(const Verdict& verdict) {
  if (verdict.steps() > limits::kSteps) {
    refuse("the run has {} steps, and the limit on simulating every one is {}; use --fast",
           with_commas(verdict.steps()), with_commas(limits::kSteps));
  }
  if (verdict.cycles().count() <= limits::kSimulatedCycles) return;
  refuse(
      "the run would take about {:.3g} cycles, and the limit on simulated time is {:.0e}; use "
      "--fast, or `tilesim check`",
      verdict.cycles().count(), limits::kSimulatedCycles);
}

void require_simulable_fast(const Verdict& verdict) {
  std::int64_t steps = 0;
  for (const SubgraphCost& cost : verdict.subgraphs) steps += cost.has_company ? cost.steps : 0;
  if (steps <= limits::kSteps) return;
  refuse(
      "{} steps run beside another subgraph or a fetch, where --fast skips none, and the limit is "
      "{}; use larger tiles, or `tilesim check`",
      with_commas(steps), with_commas(limits::kSteps));
}

Run simulate(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
             const SimulationOptions& options) {
  if (options.verify && options.fast) refuse("--verify needs every step; leave out --fast");
  if (options.verify) require_verifiable(workload);
  Run run;
  Verification verification;
  std::vector<std::string> observed;
  const Hardware built = with_used_slots(hardware, schedule, options);
  from_bytes(run_in_child([&] { return simulate_here(workload, schedule, built, options); },
                          options.must_stop),
             run.subgraphs, verification.passed, verification.detail, observed);
  if (options.verify) run.verification = verification;
  for (std::size_t i = 0; i < observed.size(); ++i) options.observers[i]->receive(observed[i]);
  return run;
}

}  // namespace tilesim
