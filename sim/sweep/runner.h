#pragma once

#include <functional>
#include <vector>

#include "sim/sweep/database.h"
#include "sim/sweep/sweep.h"

namespace tilesim {

// Every `count`-th point, from the point `first`.
struct Shard {
  std::int64_t first = 0;
  std::int64_t count = 1;
};

// The shard's points that have no row yet, or one that crashed.
std::vector<std::int64_t> points_to_run(const SweepDatabase& database, Shard shard);

// Each point runs in a process of its own, `jobs` at a time, and its row is stored as it ends.
// `progress` is told how many have ended.
void run_points(const Sweep& sweep, const std::vector<std::int64_t>& points, std::size_t jobs,
                SweepDatabase& database, const std::function<void(std::size_t)>& progress);

}  // namespace tilesim
