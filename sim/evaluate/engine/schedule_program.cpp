#include "sim/evaluate/engine/schedule_program.h"

#include "models/cache/cache_directory.h"
#include "models/timing/task_actions.h"
#include "sim/evaluate/engine/fast/cache_warming.h"

namespace tilesim {
namespace {

// Kernels that may have buffers at the same time have them at different addresses.
int address_range(int lane, int kernel_number) { return 2 * lane + kernel_number % 2; }

CoreBytes space_of_prefetched_loads(const StepTasks& step) {
  CoreBytes space;
  for (const TransferTask& load : step.loads) {
    if (load.may_prefetch) space[step.slices[load.buffer].memory] += step.slices[load.buffer].space;
  }
  return space;
}

}  // namespace

ScheduleProgram::ScheduleProgram(const Workload& workload, const Schedule& schedule,
                                 const Hardware& hardware, const Concurrency& concurrency,
                                 Options options)
    : workload_(workload),
      schedule_(schedule),
      hardware_(hardware),
      concurrency_(concurrency),
      options_(std::move(options)),
      plans_(workload, schedule, hardware),
      tasks_(concurrency),
      estimator_(hardware) {}

std::optional<SubgraphTasks> ScheduleProgram::next_subgraph() {
  std::size_t warmed_by = 0;
  if (options_.segment != nullptr) {
    if (skipped_.size() == options_.segment->entries.size()) return std::nullopt;
    const Segment::Entry& entry = options_.segment->entries[skipped_.size()];
    plans_.skip_to(entry.subgraph);
    warmed_by = entry.warmed_by;
  }
  if (plans_.next() == nullptr) return std::nullopt;
  Issued& issued = issued_.emplace_back(Issued{plans_.index(), plans_.keep(), warmed_by});
  issued.counts = &skipped_.emplace_back();
  SubgraphTasks tasks = tasks_.add(issued.index, issued.plan, issued.waits);
  issued.first_kernel = tasks.kernels.front().task;
  return tasks;
}

void ScheduleProgram::open_subgraph() {
  const Issued& oldest = issued_.front();
  if (options_.skips_loops && hardware_.cache) warm_cache_for(oldest);
  if (options_.observer != nullptr) options_.observer->begin_subgraph(oldest.index, *oldest.plan);
}

void ScheduleProgram::warm_cache_for(const Issued& subgraph) {
  CacheDirectory& cache = *options_.machine->cache;
  if (options_.purpose == Purpose::kTrial) return leave_operands_in_cache(*subgraph.plan, cache);
  const std::size_t first = subgraph.index - subgraph.warmed_by;
  // Still earlier subgraphs have filled it.
  if (first > 0 && closed_ == nullptr) cache.pass_through(hardware_.cache->capacity);
  for (std::size_t index = first; index < subgraph.index; ++index) {
    const SubgraphPlan plan(workload_, hardware_, schedule_.subgraphs[index],
                            schedule_.resident_in(index));
    warm_cache(plan, estimator_, cache);
    if (options_.observer != nullptr) options_.observer->on_cache_warmed(index, plan);
  }
}

void ScheduleProgram::close_subgraph() {
  if (options_.skips_loops && options_.observer != nullptr)
    options_.observer->on_skipped(*issued_.front().counts);
  closed_ = std::move(issued_.front().plan);
  issued_.pop_front();
}

void ScheduleProgram::begin_kernel(const KernelLaunch& launch) {
  const auto after = std::ranges::upper_bound(issued_, launch.task, {}, &Issued::first_kernel);
  Issued& issued = *std::prev(after);
  const std::vector<Kernel>& kernels = issued.plan->kernels;
  const auto number = static_cast<std::size_t>(launch.task - issued.first_kernel);
  if (number == 0 && &issued == &issued_.front()) steps_of_core_.assign(hardware_.cores, 0);

  Lane& lane = lanes_[launch.lane];
  lane.subgraph = &issued;
  lane.kernel = kernels.empty() ? nullptr : &kernels[number];
  const bool may_prefetch = number + 1 >= kernels.size() && after != issued_.end() &&
                            after->index == issued.index + 1 &&
                            schedule_.subgraphs[after->index].prefetch &&
                            concurrency_[after->index].kind != Overlap::Kind::kWork &&
                            !after->plan->kernels.empty() && !hardware_.sequencer.lockstep;
  lane.prefetches_for = may_prefetch ? &*after : nullptr;
  ++lane.kernels_begun;
  if (lane.kernel == nullptr) return;
  // Skipped time would not pass for the work beside it.
  if (options_.skips_loops && !concurrency_.has_company(issued.index)) plan_skips(lane);
  for (int seat = 0; seat < lane.kernel->walk.busy_seats(); ++seat) {
    lane.shares.emplace_back(workload_, *lane.kernel, seat,
                             address_range(launch.lane, lane.kernels_begun));
  }
}

void ScheduleProgram::plan_skips(Lane& lane) {
  const Kernel& kernel = *lane.kernel;
  SkipPlan plan(kernel, estimator_.estimate(kernel), estimator_, options_.purpose);
  if (!plan.may_skip()) return;
  lane.skipper.emplace(kernel, std::move(plan), *options_.machine);
  if (options_.purpose == Purpose::kResult) lane.counts.emplace(kernel, *options_.machine);
}

void ScheduleProgram::end_kernel(const KernelLaunch& launch) {
  Lane& lane = lanes_[launch.lane];
  if (lane.skipper && lane.skipper->has_skipped()) {
    Usage usage = lane.skipper->skipped_usage();
    Cycles time = lane.skipper->skipped_time();
    if (lane.counts) {
      lane.counts->correct(usage);
      time = std::max(time, lane.counts->least_skipped_time(usage));
    }
    lane.subgraph->counts->usage.add(usage);
    lane.subgraph->counts->time += time;
  }
  lane.counts.reset();
  lane.skipper.reset();
  lane.shares.clear();
}

bool ScheduleProgram::next_step(int core, int lane_number, int slot, StepTasks& step) {
  Lane& lane = lanes_[lane_number];
  step.dropped_buffers.clear();
  step.waits.clear();
  step.is_prefetch = false;
  if (lane.kernel == nullptr || core >= lane.kernel->walk.busy_cores())
    return prefetch_step(core, lane_number, slot, step);
  const Kernel& kernel = *lane.kernel;
  const int seat = kernel.walk.seat_of(core, slot);
  Share& share = lane.shares[seat];
  if (!share.steps.next(step)) {
    const bool prefetches = prefetch_step(core, lane_number, slot, step);
    step.dropped_buffers = share.datapath.held_buffers();
    return prefetches;
  }
  step.number = steps_of_core_[core]++;
  step.turn = std::int64_t(share.steps.phase()) * kernel.walk.waves() + share.steps.wave();
  step.slot = lane_number * hardware_.sequencer.resident_tiles + slot;
  for (std::size_t load = 0; lane_number > 0 && load < step.loads.size(); ++load)
    step.loads[load].multicast |= lane_number;
  Issued& issued = *lane.subgraph;
  issued.waits.add_to(step, kernel);
  constexpr std::int64_t kStepsPerReport = 64;
  ++issued.counts->simulated_steps;
  if (++steps_begun_ % kStepsPerReport == 0 && options_.progress) options_.progress(steps_begun_);
  if (lane.counts) lane.counts->note_step(step);
  if (lane.skipper) lane.skipper->after_fetch(seat, step, share.steps);
  if (options_.with_values) share.datapath.attach(step);
  if (options_.observer != nullptr) options_.observer->on_lowered(core, step);
  if (seat < std::ssize(issued.has_prefetched) && issued.has_prefetched[seat]) {
    issued.has_prefetched[seat] = false;
    drop_prefetched_loads(step);
  }
  if (lane.counts) lane.counts->note_issued(step);
  return true;
}

// They are done, but their actions count here: a core counts those of a step as it computes it.
void ScheduleProgram::drop_prefetched_loads(StepTasks& step) const {
  Usage of_loads;
  count_actions(hardware_.compute, step, of_loads.actions);
  step.new_step_space -= space_of_prefetched_loads(step);
  std::erase_if(step.loads, [](const TransferTask& load) { return load.may_prefetch; });
  Usage of_rest;
  count_actions(hardware_.compute, step, of_rest.actions);
  of_loads.add(of_rest, -1);
  if (options_.machine != nullptr) options_.machine->usage->add(of_loads);
}

// The first step of the next kernel, cut down to the loads that wait for no subgraph. It is made
// again when its turn comes, with the same buffers.
bool ScheduleProgram::prefetch_step(int core, int lane_number, int slot, StepTasks& step) {
  Lane& lane = lanes_[lane_number];
  if (lane.prefetches_for == nullptr) return false;
  Issued& next = *lane.prefetches_for;
  const Kernel& kernel = next.plan->kernels.front();
  if (core >= kernel.walk.busy_cores() || slot >= kernel.walk.resident_tiles()) return false;
  const int seat = kernel.walk.seat_of(core, slot);
  next.has_prefetched.resize(kernel.walk.seats());
  Share share(workload_, kernel, seat, address_range(lane_number, lane.kernels_begun + 1));
  if (next.has_prefetched[seat] || !share.steps.next(step)) return false;
  if (options_.with_values) share.datapath.attach(step);
  step.step_space = step.new_step_space = space_of_prefetched_loads(step);
  std::erase_if(step.loads, [](const TransferTask& load) { return !load.may_prefetch; });
  if (step.loads.empty()) return false;
  step.memory_loads = std::ssize(step.loads);
  step.number = std::max<std::int64_t>(steps_of_core_[core] - 1, 0);
  next.waits.add_to(step, kernel);
  step.is_prefetch = next.has_prefetched[seat] = true;
  if (lane.counts) lane.counts->note_issued(step);
  return true;
}

}  // namespace tilesim
