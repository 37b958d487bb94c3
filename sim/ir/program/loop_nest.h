#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "sim/ir/program/kernel_graph.h"

namespace tilesim {

using LoopSet = std::bitset<kReductionLoop + 1>;

// What a kernel's loops do to its tensors, and so what can make one step differ from the next. It
// follows from the ops' index maps, whatever the tile size.
struct LoopNest {
  // Tiles of equal size take equal steps. If not, each tile has to be looked at.
  bool tiles_repeat = true;
  bool first_tile_is_largest = true;
  // Within a tile, equal parts of a reduction take equal steps, if `k` is a multiple of `grain`.
  bool steps_repeat = true;
  std::int64_t grain = 1;
  // How many earlier steps have a say in a step. Whether a slice is loaded depends on the step
  // before, and each level of strips that may have been kept adds one.
  std::int64_t history = 1;
  // Loops that cut the same axis of one tensor, so that its slices in two roles may coincide.
  std::vector<LoopSet> shared_axes;
  // Whichever op reads a tensor, the same loops cut it.
  bool asks_in_one_way = true;
  // For each tensor, the loops that its boxes change with.
  std::vector<LoopSet> depends_on;
  // If all ops have them, tiles vary only as OpTraits::periods says, here for each loop.
  bool has_index_maps = true;
  Periods periods = kRegular;
  bool varies_along_k = false;

  bool steps_repeat_with(std::int64_t k) const { return steps_repeat && k % grain == 0; }
};

LoopNest loop_nest_of(const KernelGraph& graph);

}  // namespace tilesim
