#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "sim/schedule/fusion.h"

namespace tilesim {

// A subgraph's steps are a nest of loops: one over each axis of the tile, and one over k.
inline constexpr int kReductionLoop = kMaxRank;
using LoopSet = std::bitset<kMaxRank + 1>;

// What can make one step of some fused ops differ from the next, whatever the tile size.
struct Regularity {
  // Every op copies ranges, and no output is an image. If not, no two steps are taken to be equal.
  bool holds = true;
  // How many earlier steps have a say in a step. Whether a slice is loaded depends on the step
  // before, and each level of strips that may have been kept adds one.
  std::int64_t history = 1;
  std::vector<std::int64_t> reductions;  // of all products
  // Loops that cut the same axis of one tensor, so that its pieces in two roles may coincide.
  std::vector<LoopSet> meetings;
};

Regularity regularity_of(const Workload& workload, const Fusion& fusion);

}  // namespace tilesim
