#include "sim/schedule/tile_grid.h"

#include <fmt/core.h>

#include <algorithm>

namespace tilesim {
namespace {

constexpr int kChannelAxis = kRowAxis - 1;

Range nth_part(std::int64_t part, std::int64_t length, std::int64_t extent) {
  return Range::between(part * length, std::min((part + 1) * length, extent));
}

// The place along line number `line`, or the other way round: a snake reverses odd lines.
std::int64_t along_line(Traversal traversal, std::int64_t line, std::int64_t place,
                        std::int64_t length) {
  return snakes(traversal) && line % 2 == 1 ? length - 1 - place : place;
}

}  // namespace

TensorTiles::TensorTiles(const Tensor& tensor, const Granularity& granularity)
    : whole_(tensor.whole),
      is_image_(tensor.is_image),
      width_(granularity.w),
      height_(granularity.h) {
  if (!is_image_) {
    size_ = {whole_.planes(), ceil_div(whole_.rows(), height_), ceil_div(whole_.columns(), width_)};
    return;
  }
  line_part_ = std::min(granularity.h, whole_.columns());
  parts_per_line_ = ceil_div(whole_.columns(), line_part_);
  height_ = std::max<std::int64_t>(granularity.h / whole_.columns(), 1);
  const std::int64_t channels = whole_[kChannelAxis].size;
  size_ = {whole_.planes() / channels, ceil_div(whole_.rows(), height_) * parts_per_line_,
           ceil_div(channels, width_)};
}

std::optional<Box> TensorTiles::box(const TilePlace& place) const {
  if (place.plane >= size_.planes || place.row >= size_.rows || place.column >= size_.columns)
    return std::nullopt;
  Box box;
  if (is_image_) {
    box[kChannelAxis] = nth_part(place.column, width_, whole_[kChannelAxis].size);
    box[kRowAxis] = nth_part(place.row / parts_per_line_, height_, whole_.rows());
    box[kColumnAxis] = nth_part(place.row % parts_per_line_, line_part_, whole_.columns());
  } else {
    box[kRowAxis] = nth_part(place.row, height_, whole_.rows());
    box[kColumnAxis] = nth_part(place.column, width_, whole_.columns());
  }
  int axis = is_image_ ? kChannelAxis - 1 : kRowAxis - 1;
  for (std::int64_t rest = place.plane; rest > 0; rest /= whole_[axis--].size) {
    box[axis].begin = static_cast<std::int32_t>(rest % whole_[axis].size);
  }
  return box;
}

TilePlace TensorTiles::place_of(const Index& index) const {
  TilePlace place{0, index[kRowAxis] / height_, index[kColumnAxis] / width_};
  if (is_image_) {
    place.row = place.row * parts_per_line_ + index[kColumnAxis] / line_part_;
    place.column = index[kChannelAxis] / width_;
  }
  for (int axis = 0; axis < (is_image_ ? kChannelAxis : kRowAxis); ++axis) {
    place.plane = place.plane * whole_[axis].size + index[axis];
  }
  return place;
}

std::pair<TilePlace, TilePlace> TensorTiles::touched_by(const Box& box) const {
  Index last;
  for (int axis = 0; axis < kMaxRank; ++axis) last[axis] = box[axis].end() - 1;
  return {place_of(box.origin()), place_of(last)};
}

GridSize grid_size(const Workload& workload, std::span<const TensorId> outputs,
                   const Granularity& granularity) {
  GridSize grid;
  for (const TensorId output : outputs) {
    const GridSize size = TensorTiles(workload[output], granularity).size();
    grid = {std::max(grid.planes, size.planes), std::max(grid.rows, size.rows),
            std::max(grid.columns, size.columns)};
  }
  return grid;
}

std::optional<std::string> tile_order_fault(std::span<const std::int64_t> order,
                                            const GridSize& size) {
  const auto count = std::ssize(order);
  if (static_cast<double>(count) != size.tiles() &&
      GridSize{1, size.rows, size.columns}.tiles() != static_cast<double>(count)) {
    return fmt::format("has {} entries", count);
  }
  std::vector<bool> seen(count);
  for (const std::int64_t tile : order) {
    if (tile < 0 || tile >= count) return fmt::format("names tile {}", tile);
    if (seen[tile]) return fmt::format("names tile {} twice", tile);
    seen[tile] = true;
  }
  return std::nullopt;
}

TileWalk::TileWalk(const Subgraph& subgraph, const GridSize& size)
    : size_(size), traversal_(subgraph.traversal) {
  if (subgraph.tile_order.empty() || tile_order_fault(subgraph.tile_order, size)) return;
  listed_ = subgraph.tile_order;
  positions_.resize(listed_.size());
  for (std::int64_t position = 0; position < std::ssize(listed_); ++position)
    positions_[listed_[position]] = position;
}

TilePlace TileWalk::at(std::int64_t position) const {
  const std::int64_t per_plane = size_.rows * size_.columns;
  if (!listed_.empty()) {
    const std::int64_t within = position % std::ssize(listed_);
    const std::int64_t tile = position - within + listed_[within];
    return {tile / per_plane, tile % per_plane / size_.columns, tile % size_.columns};
  }
  const std::int64_t length = goes_down(traversal_) ? size_.rows : size_.columns;
  const std::int64_t line = position % per_plane / length;
  const std::int64_t along = along_line(traversal_, line, position % length, length);
  return goes_down(traversal_) ? TilePlace{position / per_plane, along, line}
                               : TilePlace{position / per_plane, line, along};
}

std::int64_t TileWalk::position_of(const TilePlace& place) const {
  if (!listed_.empty()) {
    const std::int64_t tile = size_.number_of(place);
    const std::int64_t within = tile % std::ssize(listed_);
    return tile - within + positions_[within];
  }
  const bool down = goes_down(traversal_);
  const std::int64_t length = down ? size_.rows : size_.columns;
  const std::int64_t line = down ? place.column : place.row;
  return place.plane * size_.rows * size_.columns + line * length +
         along_line(traversal_, line, down ? place.row : place.column, length);
}

}  // namespace tilesim
