#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/schedule/schedule.h"

namespace tilesim {

struct TilePlace {
  std::int64_t plane = 0;  // the leading axes, one index at a time
  std::int64_t row = 0;
  std::int64_t column = 0;
};

struct GridSize {
  std::int64_t planes = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

  bool operator==(const GridSize&) const = default;
  // Real, since outputs of very different shapes can span more tiles than 64 bits count.
  double tiles() const {
    return static_cast<double>(planes) * static_cast<double>(rows) * static_cast<double>(columns);
  }
  std::int64_t number_of(const TilePlace& place) const {
    return (place.plane * rows + place.row) * columns + place.column;
  }
};

// How one tensor is cut into tiles. `w` and `h` cut its last two axes. In an image `w` cuts the
// channels, and `h` pixels are as many whole lines as fit, or else a part of one line.
class TensorTiles {
 public:
  TensorTiles(const Tensor& tensor, const Granularity& granularity);

  const GridSize& size() const { return size_; }
  // Clipped to the tensor; nothing where the tensor is masked.
  std::optional<Box> box(const TilePlace& place) const;
  // The first and the last tile that `box` touches, along each axis of the grid.
  std::pair<TilePlace, TilePlace> touched_by(const Box& box) const;

 private:
  TilePlace place_of(const Index& index) const;

  Box whole_;
  bool is_image_;
  std::int64_t width_;          // columns or channels
  std::int64_t height_;         // rows or lines
  std::int64_t line_part_ = 1;  // pixels of one line
  std::int64_t parts_per_line_ = 1;
  GridSize size_;
};

// The grid that covers all of `outputs`.
GridSize grid_size(const Workload& workload, std::span<const TensorId> outputs,
                   const Granularity& granularity);

// A listed order is a permutation of all the tiles, or of one plane's, to be used for each plane.
// Returns what is wrong with it, or nothing.
std::optional<std::string> tile_order_fault(std::span<const std::int64_t> order,
                                            const GridSize& size);

// The order in which a subgraph visits its grid. A faulty listed order counts as raster, so that
// an invalid schedule still has figures.
class TileWalk {
 public:
  TileWalk(const Subgraph& subgraph, const GridSize& size);

  std::int64_t length() const { return size_.planes * size_.rows * size_.columns; }
  // Nothing for a listed order.
  std::optional<Traversal> traversal() const {
    return listed_.empty() ? std::optional(traversal_) : std::nullopt;
  }
  TilePlace at(std::int64_t position) const;
  std::int64_t position_of(const TilePlace& place) const;

 private:
  GridSize size_;
  Traversal traversal_;
  std::vector<std::int64_t> listed_;
  std::vector<std::int64_t> positions_;  // the inverse of `listed_`
};

}  // namespace tilesim
