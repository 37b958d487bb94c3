#pragma once

#include <functional>
#include <vector>

#include "sim/ir/program/kernel.h"
#include "sim/ir/program/loop_nest.h"

namespace tilesim {

// Some tiles, and the cores that they are dealt to.
struct DealtTiles {
  struct OfCore {
    int core = 0;
    std::int64_t count = 1;
  };
  std::int64_t count = 0;
  std::vector<OfCore> by_core;

  static DealtTiles one_on(int core) { return {1, {{core}}}; }
};

// Tiles whose steps differ only in where they lie, and the first of them.
struct TileClass {
  int seat = 0;
  std::int64_t wave = 0;
  DealtTiles tiles;
};

bool tiles_can_be_sorted(const Kernel& kernel, const LoopNest& nest);

// Sorts the tiles of such a kernel into classes, by their places alone. Return false to stop.
void for_each_tile_class(const Kernel& kernel, const LoopNest& nest,
                         const std::function<bool(const TileClass&)>& visit);

}  // namespace tilesim
