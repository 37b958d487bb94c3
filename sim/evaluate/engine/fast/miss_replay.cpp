#include "sim/evaluate/engine/fast/miss_replay.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "sim/evaluate/engine/fast/tile_replay.h"

namespace tilesim {
namespace {

// Where a seat is. Its time is in weights.
struct ReplayCursor {
  double time = 0;
  int seat = 0;
  std::int64_t wave = 0;
  std::int64_t step = 0;

  bool operator<(const ReplayCursor& other) const {
    return std::pair(time, seat) > std::pair(other.time, other.seat);
  }
};

// In waves, of which the first few only fill the cache.
struct ReplayWindow {
  double warm = 0;
  double counted = 0;
};

ReplayWindow window_for(const Kernel& kernel, const SkippedWaves& waves) {
  constexpr double kMostTiles = 2048;
  const auto count = static_cast<double>(waves.to - waves.from);
  const double affordable = std::ceil(kMostTiles / kernel.walk.seats());
  const double line = std::min(static_cast<double>(waves.of_line), affordable);
  const double filling = static_cast<double>(kernel.hardware->cache->capacity.count()) /
                         std::max(waves.entering / count, 1.0);
  const double warm = std::clamp(std::ceil(std::min(filling, line)), 1.0, std::floor(count / 2));
  return {warm, std::min(count - warm, std::floor(affordable / line) * line)};
}

}  // namespace

double replay_misses(const Kernel& kernel, std::size_t phase, const SkippedWaves& waves,
                     TileWeights& weights, bool rows_differ, CacheDirectory& cache) {
  const int seats = kernel.walk.busy_seats();
  const auto count = static_cast<double>(waves.to - waves.from);
  const auto weight_of = [&](int seat, std::int64_t from, std::int64_t to) {
    return rows_differ ? weights.of(seat, phase, from, to) : static_cast<double>(to - from);
  };
  double before = 0;
  double skipped = 0;
  for (int seat = 0; seat < seats; ++seat) {
    before += weight_of(seat, 0, waves.from);
    skipped += weight_of(seat, waves.from, waves.to);
  }

  // The last waves leave the cache right for those that follow, but a drift is typical half way.
  const auto [warm, counted] = window_for(kernel, waves);
  const double passed = (count - warm - counted) * (rows_differ ? 0.5 : 1);
  const auto time_after = [&](double some) {
    return (before + skipped * some / count) / seats - 1e-6;
  };
  const double start = time_after(passed);
  const double counts_from = time_after(passed + warm);
  const double end = time_after(passed + warm + counted);
  cache.pass_through(Bytes(std::llround(waves.entering * passed / count)));

  std::priority_queue<ReplayCursor> cursors;
  for (int seat = 0; seat < seats; ++seat) {
    ReplayCursor cursor{weight_of(seat, 0, waves.from), seat, waves.from};
    for (; cursor.time < start && cursor.wave < waves.to; ++cursor.wave)
      cursor.time += weight_of(seat, cursor.wave, cursor.wave + 1);
    cursors.push(cursor);
  }
  // Tiles of unequal length end in unequal stretches, and each of those has to be looked through.
  constexpr std::int64_t kLongestUnequalStretch = 32;
  TileReplay replay(kernel, kernel.phases[phase], cache);
  std::int64_t stretch = replay.steps_in_stretch(waves.from);
  if (rows_differ) stretch = std::min(stretch, kLongestUnequalStretch);
  double fetched = 0;
  double done = 0;
  while (!cursors.empty()) {
    ReplayCursor at = cursors.top();
    cursors.pop();
    if (at.time >= end || at.wave == waves.to) continue;
    const Bytes so_far = replay.fetched();
    const std::int64_t steps =
        replay.enter(kernel.walk.at(*kernel.walk.position_for(at.seat, at.wave)));
    const std::int64_t next = std::min(at.step + stretch, steps);
    replay.load(at.step, next);
    if (next == steps && steps > 0) {
      replay.load_last();
      replay.store();
    }
    const double weight =
        weight_of(at.seat, at.wave, at.wave + 1) *
        (steps > 0 ? static_cast<double>(next - at.step) / static_cast<double>(steps) : 1);
    if (at.time >= counts_from) {
      fetched += static_cast<double>((replay.fetched() - so_far).count());
      done += weight;
    }
    cursors.push(next == steps ? ReplayCursor{at.time + weight, at.seat, at.wave + 1}
                               : ReplayCursor{at.time + weight, at.seat, at.wave, next});
  }
  return done > 0 ? fetched * skipped / done : 0;
}

}  // namespace tilesim
