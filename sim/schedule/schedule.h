#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/workload/workload.h"

namespace tilesim {

struct Granularity {
  std::int64_t w = 1;  // tile width
  std::int64_t h = 1;  // tile height
  std::int64_t k = 1;  // reduction step
  auto operator<=>(const Granularity&) const = default;
};

enum class Traversal : std::uint8_t { kRaster, kSnake, kColumn, kColumnSnake };
inline constexpr std::array<std::string_view, 4> kTraversalNames{"raster", "snake", "column",
                                                                 "column_snake"};

constexpr bool goes_down(Traversal traversal) {
  return traversal == Traversal::kColumn || traversal == Traversal::kColumnSnake;
}
constexpr bool snakes(Traversal traversal) {
  return traversal == Traversal::kSnake || traversal == Traversal::kColumnSnake;
}

enum class OutputMode : std::uint8_t { kAuto, kInterleaved, kSequential };
inline constexpr std::array<std::string_view, 3> kOutputModeNames{"auto", "interleaved",
                                                                  "sequential"};

struct Subgraph {
  std::vector<OpId> ops;  // no op twice, and none that is free
  Granularity granularity;
  std::vector<TensorId> retained;  // for the next subgraph; sorted, and none twice
  Traversal traversal = Traversal::kRaster;
  std::vector<std::int64_t> tile_order;  // if not empty, it overrides `traversal`
  OutputMode output_mode = OutputMode::kAuto;
  std::optional<Cycles> claimed;
};

struct Schedule {
  std::vector<Subgraph> subgraphs;

  // What the subgraph before left in the scratchpad.
  std::vector<TensorId> resident_in(std::size_t subgraph) const {
    return subgraph == 0 ? std::vector<TensorId>{} : subgraphs[subgraph - 1].retained;
  }
};

}  // namespace tilesim
