#include "sim/evaluate/engine/fast/loop_skipper.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/cache/cache_directory.h"
#include "sim/evaluate/engine/fast/miss_replay.h"

namespace tilesim {

LoopSkipper::LoopSkipper(const Kernel& kernel, SkipPlan plan, const MachineAccess& machine)
    : kernel_(kernel),
      machine_(machine),
      plan_(std::move(plan)),
      cores_(kernel.walk.busy_seats()),
      misses_at_start_(machine.usage->cache_misses) {
  const std::vector<Skip>& skips = plan_.of_waves();
  for (std::size_t skip = 0; skip < skips.size(); ++skip) {
    events_.push_back({skips[skip].timed_from, false, skip});
    events_.push_back({skips[skip].from, true, skip});
  }
  std::ranges::stable_sort(events_, {}, &Event::wave);
}

void LoopSkipper::after_fetch(int core, const StepTasks& step, StepStream& stream) {
  CoreState& state = cores_[core];
  state.last_fetch = machine_.now();
  state.stored += static_cast<double>(step.stored.bytes.count());
  steer_steps(core, step, stream);
  if (step.closes_tile() && !events_.empty()) steer_waves(core, stream);
}

LoopSkipper::Progress LoopSkipper::progress_of(const CoreState& state, double weight) const {
  return {state.last_fetch + state.skipped_time, weight, *machine_.usage, state.skipped_usage,
          state.stored};
}

void LoopSkipper::steer_steps(int core, const StepTasks& step, StepStream& stream) {
  CoreState& state = cores_[core];
  if (step.opens_tile()) state.skip_of_tile = plan_.of_steps(stream.wave(), step.count);
  if (!state.skip_of_tile) return;
  const auto [timed_from, from, to, replays_cache] = *state.skip_of_tile;
  const std::int64_t next = step.index + 1;
  if (next == timed_from) state.timing_of_tile = progress_of(state, next);
  if (next != from) return;
  const auto [hits, misses, stored] =
      extrapolate(core, {stream.phase(), stream.wave(), true}, state.timing_of_tile,
                  progress_of(state, next), to - from);
  stream.skip_to_step(to);
  skips_steps_ = true;
  if (machine_.cache == nullptr) return;
  machine_.cache->pass_through(Bytes(std::llround(misses)));
  // Longer tiles would have fetched the keys at which this one resumes. As large a share of the
  // cores finds them as found the timed ones.
  if (plan_.rows_differ() && hits * (core + 0.5) > misses * (std::ssize(cores_) - core - 0.5)) {
    preload_steps(kernel_, kernel_.phases[stream.phase()],
                  kernel_.walk.at(*kernel_.walk.position_for(core, stream.wave())), to,
                  *machine_.cache);
  }
}

void LoopSkipper::steer_waves(int core, StepStream& stream) {
  CoreState& state = cores_[core];
  if (std::exchange(state.phase, stream.phase()) != stream.phase()) state.next_event = 0;
  std::int64_t next = stream.wave() + 1;
  state.weight += plan_.weights().of(core, state.phase, next - 1, next);
  for (; state.next_event < events_.size() && events_[state.next_event].wave <= next;
       ++state.next_event) {
    const Event& event = events_[state.next_event];
    const Progress progress = progress_of(state, state.weight);
    if (!event.skips) {
      state.timing[event.skip] = progress;
      continue;
    }
    const Progress timed_from = state.timing.extract(event.skip).mapped();
    const std::int64_t to = plan_.of_waves()[event.skip].to;
    Extrapolated in_cache;
    if (next < to && progress.weight != timed_from.weight) {
      const double weight = plan_.weights().of(core, state.phase, next, to);
      in_cache = extrapolate(core, {state.phase, event.skip, false}, timed_from, progress, weight);
      state.weight += weight;
      stream.skip_to_wave(next = to);
    }
    pass_skip(state.phase, event.skip, in_cache);
  }
}

// The cache changes only after the last core's timed turns, which it would otherwise disturb.
void LoopSkipper::pass_skip(std::size_t phase, std::size_t skip, const Extrapolated& of_core) {
  Pool& pool = pools_[{phase, skip, false}];
  pool.in_cache.misses += of_core.misses;
  pool.in_cache.stored += of_core.stored;
  if (++pool.cores_past < std::ssize(cores_) || machine_.cache == nullptr) return;
  const Skip& planned = plan_.of_waves()[skip];
  SkippedWaves waves{planned.from, planned.to, pool.in_cache.misses + pool.in_cache.stored,
                     plan_.waves_of_line()};
  if (!planned.replays_cache) {
    // Under a mask, the last wave has read all that the next will.
    if (plan_.rows_differ()) waves.of_line = 1;
    return warm_cache(kernel_, kernel_.phases[phase], waves, *machine_.cache);
  }
  const double misses =
      replay_misses(kernel_, phase, waves, plan_.weights(), plan_.rows_differ(), *machine_.cache);
  more_misses_ += misses - pool.in_cache.misses;
  if (!plan_.rows_differ() || !skips_steps_) return;
  // Unequal tiles that skip steps show no fair sample, so the replay stands for them too.
  double skipped = 0;
  double all = 0;
  for (int core = 0; core < std::ssize(cores_); ++core) {
    const std::int64_t last = kernel_.walk.waves() - 1;
    const double own = plan_.weights().of(core, phase, planned.from, planned.to);
    skipped += own;
    all += own + plan_.weights().of(core, phase, 0, planned.from) +
           plan_.weights().of(core, phase, planned.to,
                              kernel_.walk.position_for(core, last) ? last + 1 : last);
  }
  all_misses_ = all_misses_.value_or(0) + misses * all / skipped;
}

// A core takes its share of what the whole machine did while it was timed.
LoopSkipper::Extrapolated LoopSkipper::extrapolate(int core, const PoolKey& key,
                                                   const Progress& from, const Progress& to,
                                                   double weight) {
  has_skipped_ = true;
  CoreState& state = cores_[core];
  const double times = weight / (to.weight - from.weight);
  state.skipped_time += (to.time - from.time) * times;
  Pool& pool = pools_[key];
  pool.time += to.time - from.time;
  pool.weight += to.weight - from.weight;
  pool.skipped_weight[core] = weight;

  const auto [phase, wave, is_over_k] = key;
  const std::int64_t cores = kernel_.walk.seats();
  const auto at_work =
      static_cast<double>(std::min(cores, kernel_.walk.length() - (is_over_k ? wave * cores : 0)));
  Usage of_machine = to.of_machine;
  of_machine.add(from.of_machine, -1);
  // Later cores would also see the misses of those that have skipped ahead.
  if (is_over_k && wave == 0 && !plan_.rows_differ()) {
    if (!pool.first_misses) pool.first_misses = of_machine.cache_misses;
    of_machine.cache_misses = *pool.first_misses;
  }
  Usage timed = to.skipped;
  timed.add(from.skipped, -1);
  timed.add(of_machine, 1 / at_work);
  state.skipped_usage.add(timed, times);
  const double stored = (to.stored - from.stored) * times;
  state.stored += stored;
  const auto scaled = [&](Bytes bytes) {
    return std::max(static_cast<double>(bytes.count()), 0.0) * times;
  };
  return {scaled(timed.cache_hits), scaled(timed.cache_misses), stored};
}

// The kernel ends with the core that would have come last.
Cycles LoopSkipper::skipped_time() const {
  std::vector<Cycles> ends;
  for (const CoreState& state : cores_) ends.push_back(state.last_fetch);
  const Cycles simulated = std::ranges::max(ends);
  for (const auto& [key, pool] : pools_) {
    for (const auto& [core, weight] : pool.skipped_weight)
      ends[core] += pool.time * (weight / pool.weight);
  }
  return std::ranges::max(ends) - simulated;
}

Usage LoopSkipper::skipped_usage() const {
  Usage usage;
  for (const CoreState& state : cores_) usage.add(state.skipped_usage);
  usage.cache_misses += Bytes(std::llround(more_misses_));
  if (all_misses_) {
    usage.cache_misses =
        Bytes(std::llround(*all_misses_)) - (machine_.usage->cache_misses - misses_at_start_);
  }
  return usage;
}

}  // namespace tilesim
