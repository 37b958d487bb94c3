#pragma once

#include <map>

#include "sim/lowering/subgraph_plan.h"

namespace tilesim {

// Which core holds which tile of the retained tensors: the one that made it. A retained ephemeral
// tensor is not made tile by tile, and is taken to be dealt as the subgraph's own tiles were.
class RetainedOwners {
 public:
  explicit RetainedOwners(int cores) : cores_(cores) {}

  // Call when a subgraph is done.
  void note_retained(const SubgraphPlan& plan);
  // How much of `piece` is on other cores than `core`.
  Elements remote_part(const Piece& piece, int core) const;

 private:
  struct Dealing {
    TensorTiles tiles;
    GridSize grid;
    TileWalk walk;
  };

  int cores_;
  std::map<TensorId, Dealing> dealings_;
};

}  // namespace tilesim
