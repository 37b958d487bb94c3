#include "sim/evaluate/engine/fast/skip_plan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sim/evaluate/engine/fast/effort.h"
#include "sim/evaluate/engine/fast/kernel_traits.h"
#include "sim/ir/program/step_builder.h"

namespace tilesim {
namespace {

// Of a result: a kernel of less effort is simulated whole, and so much is spent on each warm-up
// and each timing, if fewer cycles would do.
constexpr double kLeastEffortToSkip = 25'000;
constexpr double kLeastEffortOfTiming = 3'000;
constexpr std::int64_t kLeastTimedSteps = 8;
// Then the last timing is five times as long as the first.
constexpr int kRetries = 4;
// The timings of so many even each other out.
constexpr std::int64_t kManyCores = 32;
constexpr double kLongTile = 64;  // steps
// Cores that share a memory need about so many cycles to fall into their steady pattern, and twice
// as many to show its mean.
constexpr Cycles kSettlingTime{10'000};
// Behind a cache they also need so many steps each, or else so many waves.
constexpr double kSettlingSteps = 128;
constexpr double kMostSettlingWaves = 16;
// How evenly the work is shared out is judged on so many.
constexpr int kProbedCores = 8;
constexpr std::int64_t kProbedWaves = 512;

std::int64_t rounded_up(double count) {
  return static_cast<std::int64_t>(std::ceil(std::min(count, 1e15)));
}

// Cores that wait for each other start in step, and drift apart over many waves. The more they
// wait, the more that changes a wave's time: one wave for each percent.
std::int64_t drifting_waves(const Estimate& estimate) {
  constexpr double kMostWaves = 10;
  return std::llround(std::min(100 * (estimate.contention / estimate.cycles), kMostWaves));
}

std::int64_t skipped_waves(const std::vector<Skip>& skips) {
  std::int64_t waves = 0;
  for (const Skip& skip : skips) waves += skip.to - skip.from;
  return waves;
}

}  // namespace

Cycles time_to_average_refresh(const Hardware& hardware) {
  // One refresh more or less then moves the time by half a percent.
  constexpr double kRefreshLengths = 200;
  if (!hardware.dram.device) return {};
  return hardware.dram.clock_period * (kRefreshLengths * hardware.dram.device->timing.rfc);
}

SkipPlan::SkipPlan(const Kernel& kernel, const Estimate& estimate, Estimator& estimator,
                   Purpose purpose)
    : kernel_(kernel),
      cores_(kernel.walk.seats()),
      steps_in_tile_(std::max(static_cast<double>(estimate.steps) / kernel.grid.tiles(), 1.0)),
      retries_(purpose == Purpose::kResult ? kRetries : 0),
      rows_differ_(rows_differ_in_length(kernel)) {
  if (purpose == Purpose::kResult &&
      effort_of_every_step(*kernel.hardware, estimate) < kLeastEffortToSkip)
    return;
  const LoopNest& nest = kernel.nest();
  steps_repeat_ = nest.steps_repeat && clusters_share_steps(kernel);
  weights_ = std::make_unique<TileWeights>(kernel, nest, rows_differ_ && steps_repeat_, estimator);
  choose_lengths(estimate, purpose);
  plan_waves(estimate, purpose);
  if (purpose == Purpose::kResult && (!loads_slots_evenly() || gains_too_little())) {
    steps_repeat_ = false;
    waves_.clear();
  }
}

// Each skip leaves a shared cache in a state that is only roughly right.
bool SkipPlan::gains_too_little() const {
  constexpr double kMostSimulated = 0.25;
  return cores_ > 1 && kernel_.hardware->cache && simulated_share() > kMostSimulated;
}

void SkipPlan::plan_waves(const Estimate& estimate, Purpose purpose) {
  if (const std::int64_t groups = uneven_groups(kernel_);
      groups > 0 && purpose == Purpose::kResult && (cores_ > 1 || kernel_.hardware->cache)) {
    plan_uneven_groups(groups, estimate);
    return;
  }
  if (!kernel_.walk.traversal() || !clusters_share_waves(kernel_)) return;
  choose_turns(estimate);
  plan_loop(0, 0, kernel_.walk.length());
  std::erase_if(waves_, [&](const Skip& skip) {
    return !timed_turns_stand_for(skip) || !loads_cores_evenly(skip);
  });
  if (is_bound_by_cores_) plan_one_window(purpose);
  const bool replays = !waves_.empty() && waves_[0].replays_cache;
  if (rows_differ_ && cores_ > 1 && steps_in_tile_ >= kLongTile && !replays) plan_windows();
}

void SkipPlan::choose_lengths(const Estimate& estimate, Purpose purpose) {
  const Hardware& hardware = *kernel_.hardware;
  const auto waves = static_cast<double>(kernel_.walk.waves());
  const double distinct = estimate.through_cache;
  step_time_ = std::max(estimate.cycles * (1 / (waves * steps_in_tile_)), Cycles(1e-3));

  // Short tiles store in bursts, which queue although the mean load says that they do not.
  constexpr double kLeastStepsOfTile = 16;
  constexpr double kMostDramShare = 0.6;
  constexpr double kMostContention = 0.03;
  is_bound_by_cores_ = cores_ > 1 && steps_repeat_ && steps_in_tile_ >= kLeastStepsOfTile &&
                       estimate.dram < estimate.cycles * kMostDramShare &&
                       estimate.contention < estimate.cycles * kMostContention;
  constexpr double kShareOfManyCores = 0.4;
  if (cores_ > 1)
    warm_up_ = kSettlingTime * (is_bound_by_cores_ && cores_ >= kManyCores ? kShareOfManyCores : 1);
  timed_ = std::max(warm_up_ * 2, time_to_average_refresh(hardware));
  if (purpose == Purpose::kResult) {
    const Cycles cheap =
        estimate.cycles * (kLeastEffortOfTiming / effort_of_every_step(hardware, estimate));
    warm_up_ = std::max(warm_up_, cheap);
    timed_ = std::max(timed_, cheap);
  }
  if (!is_bound_by_cores_) {
    settling_waves_ = drifting_waves(estimate);
    least_timed_waves_ = std::max(settling_waves_, least_timed_waves_);
  }
  if (cores_ > 1 && hardware.cache) {
    const auto waves_of = [&](double steps, double most) {
      return rounded_up(std::min(steps / steps_in_tile_, most) / kernel_.walk.resident_tiles());
    };
    settling_waves_ =
        std::max(settling_waves_,
                 waves_of(kSettlingSteps / (is_bound_by_cores_ ? 4 : 1), kMostSettlingWaves));
    least_timed_waves_ =
        std::max(least_timed_waves_, waves_of(kSettlingSteps / 2, 3 * kMostSettlingWaves));
  }
  if (!hardware.cache || distinct == 0) return;
  // A cache that is still filling writes nothing back, or what an earlier kernel left.
  constexpr double kTellingDramShare = 0.2;
  constexpr double kTellingStoreShare = 0.005;
  const double filling =
      1.1 * waves * static_cast<double>(hardware.cache->capacity.count()) / distinct;
  const bool is_telling =
      distinct / hardware.dram.bandwidth.count() > estimate.cycles.count() * kTellingDramShare;
  // Where it has no say in the time it still has in the misses, if the wait is short.
  const bool is_short =
      effort_of_every_step(hardware, estimate) * filling / waves < kLeastEffortToSkip;
  if (is_telling || (purpose == Purpose::kResult && is_short)) unsteady_waves_ = filling;
  // All of a wave's results may leave the cache within the few steps that are timed.
  const double timed_share =
      std::min(std::max<double>(timed_ / step_time_, kLeastTimedSteps) / steps_in_tile_, 1.0);
  writes_back_in_bursts_ = is_telling && !is_bound_by_cores_ &&
                           stored_bytes(kernel_) > distinct * timed_share * kTellingStoreShare;
}

void SkipPlan::choose_turns(const Estimate& estimate) {
  const Hardware& hardware = *kernel_.hardware;
  const double distinct = estimate.through_cache;
  const std::optional<Traversal> traversal = kernel_.walk.traversal();
  const Cluster& cluster = kernel_.walk.cluster();
  const GridSize& grid = kernel_.grid;
  const std::int64_t plane = grid.rows * grid.columns;
  if (traversal == Traversal::kBalanced) {
    turns_ = {2 * plane * kernel_.walk.planes_in_section()};
  } else if (rows_differ_) {
    turns_ = {plane};
  } else {
    const std::int64_t line =
        goes_down(*traversal) ? grid.rows * cluster.w : grid.columns * kernel_.walk.rows_together();
    waves_of_line_ = ceil_div(std::min(line, plane), cores_);
    turns_ = {plane, std::min(line * (snakes(*traversal) ? 2 : 1), plane)};
    // Each line skips other columns, so the next must have no hope of finding them in a cache.
    const double bytes_of_line =
        distinct * static_cast<double>(line) / static_cast<double>(kernel_.walk.length());
    if (!hardware.cache || line >= kernel_.walk.length() ||
        bytes_of_line > 2 * static_cast<double>(hardware.cache->capacity.count()))
      turns_.push_back(traversal == Traversal::kGrouped ? kernel_.walk.rows_together() * cluster.w
                                                        : cluster.size());
  }
  // After so many waves the lengths repeat, and the heads that share their keys.
  if (rows_differ_) {
    const std::int64_t turn = std::max(turns_[0], planes_of_grouped_heads(kernel_) * plane);
    waves_of_line_ =
        traversal == Traversal::kBalanced ? ceil_div(turn, cores_) : turn / std::gcd(turn, cores_);
  }
  if (const std::int64_t group = planes_of_grouped_heads(kernel_);
      group > 1 && hardware.cache && traversal != Traversal::kBalanced) {
    turns_.insert(turns_.begin(), group * plane);
    ++level_within_line_;
  }
}

// Weights are only estimates, so they may bridge only a small difference: not that between a
// padding's border and its inside.
bool SkipPlan::timed_turns_stand_for(const Skip& skip) const {
  constexpr std::int64_t kProbes = 512;
  constexpr double kMostDifference = 0.08;
  if (weights_->are_alike() || kernel_.phases.size() > 1) return true;
  const auto mean_weight = [&](std::int64_t from, std::int64_t to) {
    const std::int64_t tiles = (to - from) * cores_;
    const std::int64_t probes = std::min(tiles, kProbes);
    double sum = 0;
    for (std::int64_t probe = 0; probe < probes; ++probe) {
      // Probes that are evenly spaced may fall in step with a loop.
      const double shift = std::fmod(static_cast<double>(probe) * std::numbers::phi, 1);
      const auto further = static_cast<std::int64_t>(shift * static_cast<double>(tiles));
      sum += weights_->at(0, from * cores_ + (tiles * probe + further) / probes);
    }
    return sum / static_cast<double>(probes);
  };
  return std::abs(mean_weight(skip.from, skip.to) / mean_weight(skip.timed_from, skip.from) - 1) <
         kMostDifference;
}

// Otherwise some would finish early and leave the memory to the others, which no timed turn shows.
bool SkipPlan::loads_cores_evenly(const Skip& skip) const {
  constexpr double kMostDifference = 0.08;
  if (weights_->are_alike() || kernel_.phases.size() > 1 || is_bound_by_cores_) return true;
  std::vector<double> weights(std::min(kernel_.walk.busy_seats(), kProbedCores));
  for (int core = 0; core < std::ssize(weights); ++core)
    weights[core] = weights_->of(core, 0, skip.from, std::min(skip.to, skip.from + kProbedWaves));
  const auto [least, most] = std::ranges::minmax(weights);
  return most - least <= most * kMostDifference;
}

// Otherwise the last of a core's resident tiles have its units to themselves for long, which no
// timed turn shows.
bool SkipPlan::loads_slots_evenly() const {
  constexpr double kLeastEvenness = 0.96;
  const TileWalk& walk = kernel_.walk;
  if (!rows_differ_ || walk.resident_tiles() == 1) return true;
  std::pair<double, double> busiest;  // of a core: the weight of its longest slot, and the mean
  for (std::int64_t probe = 0; probe < kProbedCores; ++probe) {
    const auto core = static_cast<int>(probe * walk.busy_cores() / kProbedCores);
    double longest = 0;
    double mean = 0;
    for (int slot = 0; slot < walk.resident_tiles(); ++slot) {
      const int seat = walk.seat_of(core, slot);
      std::int64_t waves = std::min(walk.waves(), kProbedWaves);
      if (!walk.position_for(seat, waves - 1)) --waves;
      const double weight = weights_->of(seat, 0, 0, waves);
      longest = std::max(longest, weight);
      mean += weight / walk.resident_tiles();
    }
    busiest = std::max(busiest, {longest, mean});
  }
  return busiest.second >= kLeastEvenness * busiest.first;
}

void SkipPlan::adopt_if_better(const std::vector<Skip>& skips) {
  const auto is_short = [](const Skip& skip) { return skip.to - skip.from < 2; };
  if (std::ranges::none_of(skips, is_short) && skipped_waves(skips) > skipped_waves(waves_))
    waves_ = skips;
}

// Where tiles hardly feel each other, any few waves stand for all by their weights. A cache's
// misses do follow the loops, so they are replayed.
void SkipPlan::plan_one_window(Purpose purpose) {
  const std::int64_t timed_from = std::max(
      {waves_for(warm_up_, 2 * kernel_.buffers + 3), settling_waves_, rounded_up(unsteady_waves_)});
  const std::int64_t timed = std::max(waves_for(timed_, kLeastTimedSteps), least_timed_waves_);
  const bool replays = kernel_.hardware->cache && purpose == Purpose::kResult;
  // The last waves say how unevenly the cores end.
  const std::int64_t length = kernel_.walk.length();
  const Skip skip{timed_from, timed_from + timed,
                  length / cores_ - (length % cores_ == 0 || rows_differ_ ? 1 : 0), replays,
                  retries_};
  if (skip.to < skip.from + 2 ||
      !(rows_differ_ || kernel_.has_row_groups() || timed_turns_stand_for(skip)))
    return;
  if (replays) waves_.clear();
  adopt_if_better({skip});
}

// Under a mask a turn is a whole plane, which a long prompt has too few of to skip any. But a wave
// of long tiles settles by itself, so a few windows of waves can each stand for those up to the
// next.
void SkipPlan::plan_windows() {
  constexpr std::int64_t kWindows = 4;
  constexpr std::int64_t kTimed = 2;  // a balanced walk evens out the cores in pairs of waves
  constexpr std::int64_t kLast = 2;
  const std::int64_t waves = kernel_.walk.waves();
  StepBuilder builder(kernel_);
  const auto is_long = [&](std::int64_t wave) {
    return builder.enter_tile(kernel_.phases[0], kernel_.walk.at(wave * cores_)) >=
           steps_in_tile_ / 2;
  };
  std::vector<Skip> windows;
  for (std::int64_t window = 0; window < kWindows; ++window) {
    // Long tiles take most of the time, so it moves on to some that come soon.
    const std::int64_t first = waves * window / kWindows + 1;
    const std::int64_t end = first + waves / (2 * kWindows);
    std::int64_t timed_from = first;
    while (timed_from < end && !is_long(timed_from)) ++timed_from;
    if (timed_from == end) timed_from = first;
    if (!windows.empty()) windows.back().to = timed_from - 1;
    windows.push_back({timed_from, timed_from + kTimed, waves - kLast});
  }
  if (std::ranges::all_of(windows, [&](const Skip& skip) {
        return skip.to > skip.from && loads_cores_evenly(skip);
      }))
    adopt_if_better(windows);
}

// No group stands for another. Small ones wait for their weights, and their short tiles push the
// cores apart, until those miss what they used to share in the cache. So each group is worth some
// effort, and that is spent in a few long windows, spread over the kernel.
void SkipPlan::plan_uneven_groups(std::int64_t groups, const Estimate& estimate) {
  constexpr double kEffortOfGroup = 1.5e5;
  constexpr double kMostEffort = 6e6;
  constexpr std::int64_t kMostWindows = 6;
  constexpr std::int64_t kShortestWindow = 4;
  steps_repeat_ = false;
  if (!kernel_.walk.traversal() || !clusters_share_waves(kernel_)) return;
  const std::int64_t waves = kernel_.walk.waves();
  const double effort = std::min(kEffortOfGroup * static_cast<double>(groups), kMostEffort);
  const std::int64_t simulated = rounded_up(static_cast<double>(waves) * effort /
                                            effort_of_every_step(*kernel_.hardware, estimate));
  const std::int64_t windows =
      std::clamp<std::int64_t>(simulated / kShortestWindow, 2, kMostWindows);
  const std::int64_t length = std::max(simulated / windows, kShortestWindow);
  // Each skip disturbs the cores, so it has to gain much.
  if (3 * windows * length > waves) return;
  for (std::int64_t window = 0; window < windows; ++window) {
    const std::int64_t first = (waves - 2) * window / windows;
    waves_.push_back({first + length / 4, first + length, (waves - 2) * (window + 1) / windows});
  }
}

std::int64_t SkipPlan::waves_for(Cycles time, std::int64_t steps) const {
  return std::max<std::int64_t>(
      rounded_up(std::max<double>(time / step_time_, steps) / steps_in_tile_), 1);
}

void SkipPlan::plan_loop(std::size_t level, std::int64_t first_tile, std::int64_t end_tile) {
  // By a later turn of an outer loop, the cores have drifted.
  const std::int64_t warm_waves =
      std::max(waves_for(warm_up_, 2 * kernel_.buffers + 3), first_tile == 0 ? settling_waves_ : 0);
  const std::int64_t timed_waves =
      std::max(waves_for(timed_, kLeastTimedSteps), least_timed_waves_);
  const std::int64_t last_waves = waves_for({}, kernel_.buffers + 1);
  if (level == turns_.size() ||
      end_tile - first_tile < (warm_waves + timed_waves + last_waves + 1) * cores_)
    return;
  const std::int64_t turn = turns_[level];
  const auto turns_for = [&](double waves) {
    return std::max<std::int64_t>(
        rounded_up(waves * static_cast<double>(cores_) / static_cast<double>(turn)), 1);
  };
  const auto plan_inner = [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t tile = first; turn > cores_ && tile < end; tile += turn)
      plan_loop(level + 1, tile, std::min(tile + turn, end));
  };
  // A line that turns back finds the end of the one before in the cache.
  const bool turns_back = level == level_within_line_ && snakes(*kernel_.walk.traversal());
  const double unsteady =
      unsteady_waves_ -
      (turns_back ? 0 : static_cast<double>(first_tile) / static_cast<double>(cores_));
  const std::int64_t timed_from =
      first_tile + turn * turns_for(std::max<double>(warm_waves, unsteady));
  const std::int64_t from = timed_from + turn * turns_for(timed_waves);
  const std::int64_t to =
      first_tile + turn * (ceil_div(end_tile - first_tile, turn) - turns_for(last_waves));
  // As many whole waves as make whole turns, as nearly as can be, so that the loop goes on in step.
  const std::int64_t skipped = (to - from) / cores_;
  if (skipped < 1) return plan_inner(first_tile, end_tile);
  const std::size_t earlier = waves_.size();
  plan_inner(first_tile, from);
  const std::int64_t first_timed = ceil_div(timed_from, cores_);
  const std::int64_t first_skipped =
      first_timed + std::llround(static_cast<double>(from - timed_from) / cores_);
  const std::int64_t resumed = std::min(first_skipped + skipped, to / cores_);
  // Further turns would have no inner skips.
  const int retries = waves_.size() == earlier ? retries_ : 0;
  const double period = std::max(static_cast<double>(turn) / static_cast<double>(cores_), 1.0);
  if (resumed > first_skipped)
    waves_.push_back({first_timed, first_skipped, resumed, false, retries, period});
  plan_inner(to, end_tile);
}

double SkipPlan::simulated_share() const {
  const std::int64_t waves = kernel_.walk.waves();
  const std::int64_t steps = std::llround(steps_in_tile_);
  const Skip within_tile = of_steps(waves - 1, steps).value_or(Skip{});
  return (1 - static_cast<double>(skipped_waves(waves_)) / static_cast<double>(waves)) *
         (1 - static_cast<double>(within_tile.to - within_tile.from) / static_cast<double>(steps));
}

std::optional<Skip> SkipPlan::of_steps(std::int64_t wave, std::int64_t steps) const {
  if (!steps_repeat_) return std::nullopt;
  // Tiles that wait for each other would meet at other times than they really do.
  const bool share_memory = !is_bound_by_cores_ && (kernel_.hardware->cache || cores_ > 1);
  const bool share_units = kernel_.walk.resident_tiles() > 1 && cores_ < kManyCores;
  if (rows_differ_ && (share_memory || share_units)) return std::nullopt;
  const std::int64_t depth = kernel_.buffers;
  // Few waves give few timings to even out the noise of other cores.
  const std::int64_t least_timed =
      kLeastTimedSteps * (cores_ > 1 && !is_bound_by_cores_ && kernel_.walk.waves() < 4 ? 3 : 1);
  // The results of the wave before leave the cache in one burst when it has turned over, and the
  // loads behind them take about as long again to recover.
  const bool follows_burst = writes_back_in_bursts_ && unsteady_waves_ > 0 && wave > 0;
  const double unsteady = follows_burst
                              ? 2 * (unsteady_waves_ * steps_in_tile_ + static_cast<double>(depth))
                              : (unsteady_waves_ - static_cast<double>(wave)) * steps_in_tile_;
  const std::int64_t timed_from =
      std::max({2 * depth + 3, rounded_up(warm_up_ / step_time_), rounded_up(unsteady)});
  const std::int64_t timed =
      round_up(std::max(least_timed, rounded_up(timed_ / step_time_)), depth);
  const Skip skip{timed_from, timed_from + timed, steps - depth - 2,
                  false,      retries_,           static_cast<double>(depth)};
  return skip.is_worthwhile() ? std::optional(skip) : std::nullopt;
}

}  // namespace tilesim
