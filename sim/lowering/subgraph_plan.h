#pragma once

#include <vector>

#include "sim/lowering/step.h"
#include "sim/schedule/fusion.h"
#include "sim/schedule/tile_grid.h"

namespace tilesim {

// All that is fixed about one subgraph's steps. It refers to the workload, and to nothing else.
class SubgraphPlan {
 public:
  struct Output {
    TensorId tensor;
    TensorTiles tiles;
    bool retained;
  };
  using Phase = std::vector<Output>;

  // `resident` is what the subgraph before retained, sorted. Refuses a grid past the limit on
  // steps.
  SubgraphPlan(const Workload& graph, const Subgraph& subgraph, std::vector<TensorId> resident);

  // How many of `cores` get a tile.
  int busy_cores(int cores) const {
    return static_cast<int>(std::min<std::int64_t>(cores, walk.length()));
  }
  bool is_resident(TensorId tensor) const;
  bool retains(TensorId tensor) const;

  const Workload& workload;
  const Granularity granularity;
  const Fusion fusion;
  const GridSize grid;
  const TileWalk walk;
  const std::vector<Phase> phases;
  // The tensors retained into or out of it, and the space that they take throughout.
  const std::vector<TensorId> held;
  const Volume held_space;

 private:
  std::vector<TensorId> resident_;
  std::vector<TensorId> retained_;
};

// How many steps the subgraph takes at most, without making them. Real, so that it cannot overflow.
double most_steps(const SubgraphPlan& plan);

}  // namespace tilesim
