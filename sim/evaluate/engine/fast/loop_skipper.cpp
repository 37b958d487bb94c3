#include "sim/evaluate/engine/fast/loop_skipper.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "models/cache/cache_directory.h"
#include "sim/evaluate/engine/fast/miss_replay.h"

namespace tilesim {
namespace {

// The last wave may fill only some of a core's slots.
int tiles_on_core_of(int seat, std::int64_t wave, const TileWalk& walk) {
  int tiles = 0;
  for (int slot = 0; slot < walk.resident_tiles(); ++slot)
    tiles += walk.position_for(walk.seat_of(seat % walk.cores(), slot), wave) ? 1 : 0;
  return tiles;
}

}  // namespace

LoopSkipper::LoopSkipper(const Kernel& kernel, SkipPlan plan, const MachineAccess& machine)
    : kernel_(kernel),
      machine_(machine),
      plan_(std::move(plan)),
      cores_(kernel.walk.busy_seats()),
      misses_at_start_(machine.usage->cache_misses) {
  const std::vector<Skip>& skips = plan_.of_waves();
  by_start_.resize(skips.size());
  std::iota(by_start_.begin(), by_start_.end(), 0);
  std::ranges::sort(by_start_, {}, [&](std::size_t skip) {
    return std::pair(skips[skip].timed_from, -skips[skip].from);
  });
}

void LoopSkipper::after_fetch(int core, const StepTasks& step, StepStream& stream) {
  CoreState& state = cores_[core];
  state.last_fetch = machine_.now();
  state.stored += static_cast<double>(step.stored.bytes.count());
  if (std::exchange(state.phase, stream.phase()) != stream.phase()) {
    state.begun = 0;
    state.of_waves.clear();
  }
  steer_steps(core, step, stream);
  if (step.closes_tile() && !by_start_.empty()) steer_waves(core, stream);
}

// Times the turns before a skip, and others after them for as long as they are not steady.
LoopSkipper::Turn LoopSkipper::before_turn(int core, Timing& timing, std::int64_t turn,
                                           double weight) {
  if (turn < timing.skip.timed_from) return Turn::kSimulate;
  const CoreState& state = cores_[core];
  const TimedTurns::Turns mark{state.last_fetch + state.skipped_time, weight};
  if (timing.sample == nullptr) {
    const SampleKey key{state.phase, timing.number, timing.is_over_k, timing.skip.timed_from};
    timing.sample = &samples_.try_emplace(key, Sample{TimedTurns(timing.skip)}).first->second;
    timing.start = {mark, *machine_.usage, state.skipped_usage, state.stored};
  }
  timing.sample->turns.mark(core, mark);
  if (turn < timing.skip.from) return Turn::kSimulate;
  if (timing.sample->turns.are_steady()) return Turn::kSkip;
  const std::optional<Skip> retried = timing.skip.retried();
  if (!retried) return Turn::kGiveUp;
  timing.skip = *retried;
  timing.sample = nullptr;
  return before_turn(core, timing, turn, weight);
}

void LoopSkipper::steer_steps(int core, const StepTasks& step, StepStream& stream) {
  std::optional<Timing>& timing = cores_[core].of_steps;
  if (step.opens_tile()) {
    timing.reset();
    if (const std::optional<Skip> skip = plan_.of_steps(stream.wave(), step.count))
      timing = Timing{*skip, stream.wave(), true};
  }
  if (!timing) return;
  const std::int64_t next = step.index + 1;
  const Turn turn = before_turn(core, *timing, next, static_cast<double>(next));
  if (turn == Turn::kGiveUp) timing.reset();
  if (turn != Turn::kSkip) return;
  const std::int64_t to = timing->skip.to;
  const auto [hits, misses, stored] =
      extrapolate(core, *timing, static_cast<double>(next), static_cast<double>(to - next));
  timing.reset();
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
  const std::vector<Skip>& skips = plan_.of_waves();
  std::int64_t next = stream.wave() + 1;
  state.weight += plan_.weights().of(core, state.phase, next - 1, next);
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (; state.begun < skips.size() && skips[by_start_[state.begun]].timed_from <= next;
         ++state.begun) {
      const std::size_t number = by_start_[state.begun];
      state.of_waves.push_back({skips[number], static_cast<std::int64_t>(number)});
    }
    for (std::size_t open = state.of_waves.size(); open-- > 0 && !has_moved;) {
      Timing& timing = state.of_waves[open];
      const Turn turn = before_turn(core, timing, next, state.weight);
      if (turn == Turn::kSimulate) continue;
      if (turn == Turn::kSkip) {
        Extrapolated in_cache;
        if (const std::int64_t to = timing.skip.to;
            next < to && state.weight != timing.start.mark.weight) {
          const double weight = plan_.weights().of(core, state.phase, next, to);
          in_cache = extrapolate(core, timing, state.weight, weight);
          state.weight += weight;
          stream.skip_to_wave(next = to);
          has_moved = true;
        }
        pass_skip(state.phase, timing, in_cache);
      }
      state.of_waves.erase(state.of_waves.begin() + static_cast<std::ptrdiff_t>(open));
    }
  }
}

// The cache changes only after the last core's timed turns, which it would otherwise disturb.
void LoopSkipper::pass_skip(std::size_t phase, const Timing& timing, const Extrapolated& of_core) {
  Passing& passing = passing_[{phase, timing.number}];
  passing.in_cache.misses += of_core.misses;
  passing.in_cache.stored += of_core.stored;
  if (++passing.cores < std::ssize(cores_) || machine_.cache == nullptr) return;
  const Skip& skip = timing.skip;
  SkippedWaves waves{skip.from, skip.to, passing.in_cache.misses + passing.in_cache.stored,
                     plan_.waves_of_line()};
  if (!skip.replays_cache) {
    // Under a mask, the last wave has read all that the next will.
    if (plan_.rows_differ()) waves.of_line = 1;
    return warm_cache(kernel_, kernel_.phases[phase], waves, *machine_.cache);
  }
  const double misses =
      replay_misses(kernel_, phase, waves, plan_.weights(), plan_.rows_differ(), *machine_.cache);
  more_misses_ += misses - passing.in_cache.misses;
  if (!plan_.rows_differ() || !skips_steps_) return;
  // Unequal tiles that skip steps show no fair sample, so the replay stands for them too.
  double skipped = 0;
  double all = 0;
  for (int core = 0; core < std::ssize(cores_); ++core) {
    const std::int64_t last = kernel_.walk.waves() - 1;
    const double own = plan_.weights().of(core, phase, skip.from, skip.to);
    skipped += own;
    all += own + plan_.weights().of(core, phase, 0, skip.from) +
           plan_.weights().of(core, phase, skip.to,
                              kernel_.walk.position_for(core, last) ? last + 1 : last);
  }
  all_misses_ = all_misses_.value_or(0) + misses * all / skipped;
}

// A core takes its share of what the whole machine did while it was timed.
LoopSkipper::Extrapolated LoopSkipper::extrapolate(int core, const Timing& timing,
                                                   double weight_so_far, double skipped) {
  has_skipped_ = true;
  CoreState& state = cores_[core];
  const Progress& from = timing.start;
  const double times = skipped / (weight_so_far - from.mark.weight);
  state.skipped_time += (state.last_fetch + state.skipped_time - from.mark.time) * times;
  const std::int64_t wave = timing.is_over_k ? timing.number : timing.skip.from;
  timing.sample->turns.skip(core, skipped, tiles_on_core_of(core, wave, kernel_.walk));

  const std::int64_t cores = kernel_.walk.seats();
  const std::int64_t tiles_before = timing.is_over_k ? timing.number * cores : 0;
  const auto at_work = static_cast<double>(std::min(cores, kernel_.walk.length() - tiles_before));
  Usage of_machine = *machine_.usage;
  of_machine.add(from.of_machine, -1);
  // Later cores would also see the misses of those that have skipped ahead.
  if (timing.is_over_k && timing.number == 0 && !plan_.rows_differ()) {
    std::optional<Bytes>& first_misses = timing.sample->first_misses;
    if (!first_misses) first_misses = of_machine.cache_misses;
    of_machine.cache_misses = *first_misses;
  }
  Usage timed = state.skipped_usage;
  timed.add(from.skipped, -1);
  timed.add(of_machine, 1 / at_work);
  state.skipped_usage.add(timed, times);
  const double stored = (state.stored - from.stored) * times;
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
  for (const auto& [key, sample] : samples_) sample.turns.add_skipped_times(ends);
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
