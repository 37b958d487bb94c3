#include "sim/explore/search/mapspace/cluster_choices.h"

#include <algorithm>

namespace tilesim {
namespace {

bool chip_runs(const Hardware& hardware, const Cluster& cluster) {
  return std::max(cluster.h, cluster.w) <= hardware.multicast &&
         cluster.size() <= std::min(hardware.cores, hardware.cluster_cores);
}

// A tile of a product loads its rows of one operand and its columns of the other. Cores that are
// left over from whole clusters may not add a round.
Cluster thriftiest_cluster(const TileChoice& choice, const GridSize& grid,
                           const Hardware& hardware) {
  const double tiles = grid.tiles() * static_cast<double>(choice.split);
  const auto cost = [&](const Cluster& cluster) {
    const auto cores = static_cast<double>(hardware.cores - hardware.cores % cluster.size());
    return std::pair(
        std::ceil(tiles / cores),
        static_cast<double>(choice.granularity.h) / static_cast<double>(cluster.w) +
            static_cast<double>(choice.granularity.w) / static_cast<double>(cluster.h));
  };
  Cluster best;
  for (std::int64_t h = 1; h <= grid.rows && chip_runs(hardware, {h, 1}); ++h) {
    for (std::int64_t w = 1; grid.rows % h == 0 && w <= grid.columns && chip_runs(hardware, {h, w});
         ++w) {
      if (grid.columns % w == 0 && cost({h, w}) < cost(best)) best = {h, w};
    }
  }
  return best;
}

}  // namespace

Cluster cluster_within(Cluster wanted, const GridSize& grid) {
  while (grid.rows % wanted.h != 0) --wanted.h;
  while (grid.columns % wanted.w != 0) --wanted.w;
  return wanted;
}

std::vector<TileChoice> with_cluster_or_second_tile(const TileChoice& choice, const GridSize& grid,
                                                    const Hardware& hardware) {
  std::vector<TileChoice> choices;
  if (const Cluster cluster = thriftiest_cluster(choice, grid, hardware); cluster.size() > 1)
    choices.emplace_back(choice).cluster = cluster;
  if (hardware.sequencer.resident_tiles > 1 &&
      grid.tiles() * static_cast<double>(choice.split) > hardware.cores)
    choices.emplace_back(choice).resident_tiles = 2;
  return choices;
}

std::vector<TileChoice> other_clusters_and_resident_tiles(const TileChoice& choice,
                                                          const GridSize& grid,
                                                          const Hardware& hardware) {
  std::vector<TileChoice> choices = with_cluster_or_second_tile(choice, grid, hardware);
  const auto [h, w] = choice.cluster;
  for (const Cluster& wanted : {Cluster{}, Cluster{2 * h, w}, Cluster{h, 2 * w},
                                Cluster{ceil_div(h, 2), w}, Cluster{h, ceil_div(w, 2)}}) {
    const Cluster cluster = cluster_within(wanted, grid);
    if (cluster != choice.cluster && chip_runs(hardware, cluster))
      choices.emplace_back(choice).cluster = cluster;
  }
  const std::int64_t most = hardware.sequencer.resident_tiles;
  const std::int64_t now = choice.resident_tiles.value_or(1);
  for (const std::int64_t tiles : {std::int64_t{1}, now - 1, now + 1, 2 * now, most}) {
    if (most > 1 && tiles >= 1 && tiles <= most)
      choices.emplace_back(choice).resident_tiles = tiles;
  }
  return choices;
}

}  // namespace tilesim
