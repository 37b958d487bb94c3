#include "models/common/view.h"

#include <cmath>

namespace tilesim {
namespace {

struct AxisOrder {
  std::array<int, kMaxRank> axes;
  int count = 0;
};

// The axes along which `box` extends, by rising stride.
AxisOrder address_order(const View& view, const Box& box) {
  AxisOrder order{};
  const auto span = [&](int axis) {
    return view.stride[axis] * (axis == view.packed_axis ? view.pack : 1);
  };
  for (int axis = kColumnAxis; axis >= 0; --axis) {
    if (box[axis].size == 1) continue;
    int place = order.count++;
    for (; place > 0 && span(order.axes[place - 1]) > span(axis); --place) {
      order.axes[place] = order.axes[place - 1];
    }
    order.axes[place] = axis;
  }
  return order;
}

Box in_whole_packs(const View& view, Box box) {
  if (view.pack == 1) return box;
  Range& packed = box[view.packed_axis];
  packed =
      Range::between(packed.begin - packed.begin % view.pack, round_up(packed.end(), view.pack));
  return box;
}

// Places round down, so that the region stays within its tensor.
void count_in_bits(Region& region, double element_bits) {
  constexpr double kRounding = 1e-6;
  const auto place = [&](std::int64_t& elements) {
    elements = std::llround(std::floor(static_cast<double>(elements) * element_bits + kRounding));
  };
  const auto length = [&](std::int64_t& elements) {
    elements = std::llround(std::ceil(static_cast<double>(elements) * element_bits - kRounding));
  };
  region.element_bits = 1;
  place(region.offset);
  length(region.run);
  length(region.tensor_row);
  length(region.tile_run);
  for (int level = 0; level < region.depth; ++level) place(region.levels[level].stride);
}

}  // namespace

View View::row_major(const Box& box) {
  View view;
  std::int64_t span = 1;
  for (int axis = kColumnAxis; axis >= 0; --axis) {
    view.stride[axis] = span;
    span *= box[axis].size;
  }
  view.offset = -view.offset_of(box.origin());
  return view;
}

std::int64_t View::offset_of(const Index& index) const {
  std::int64_t sum = offset;
  for (int axis = 0; axis < kMaxRank; ++axis) sum += index[axis] * stride[axis];
  if (pack == 1) return sum;
  const std::int64_t within_pack = index[packed_axis] % pack;
  return sum - within_pack * stride[packed_axis] + within_pack;
}

Region View::region(const Box& box, const std::optional<Tiling>& tiling) const {
  Region region = element_region(box, tiling);
  region.element_bits = static_cast<int>(element_bits);
  if (region.element_bits != element_bits || (region.element_bits % 8 != 0 && element_bits != 4))
    count_in_bits(region, element_bits);
  return region;
}

Region View::element_region(const Box& box, const std::optional<Tiling>& tiling) const {
  const Box moved = in_whole_packs(*this, box);
  Region region;  // braces would clear all its levels, which takes longer than the rest
  region.base = base;
  region.offset = offset_of(moved.origin());
  region.run = pack;
  const AxisOrder order = address_order(*this, moved);
  for (int place = 0; place < order.count; ++place) {
    const int axis = order.axes[place];
    const std::int64_t group = axis == packed_axis ? pack : 1;
    const std::int64_t count = group == 1 ? moved[axis].size : moved[axis].size / group;
    const std::int64_t distance = stride[axis] * group;
    if (region.depth > 0 || distance != region.run || region.tile_run != 0) {
      region.repeat(count, distance);
      continue;
    }
    if (tiling && axis >= kRowAxis) {
      const bool along_rows = axis == kRowAxis;
      region.tile_run = region.run * ceil_div(along_rows ? tiling->rows : tiling->columns, group);
      region.tile_rows = ceil_div(along_rows ? tiling->columns : tiling->rows, pack);
    }
    if (place == 1) region.tensor_row = region.run;
    region.run *= count;
  }
  return region;
}

View View::of_copy(const Box& box) const {
  const Box moved = in_whole_packs(*this, box);
  View copy{.packed_axis = packed_axis, .pack = pack};
  const AxisOrder order = address_order(*this, moved);
  std::int64_t span = pack;
  for (int place = 0; place < order.count; ++place) {
    const int axis = order.axes[place];
    copy.stride[axis] = axis == packed_axis ? span / pack : span;
    span = copy.stride[axis] * moved[axis].size;
  }
  copy.offset = -copy.offset_of(moved.origin());
  return copy;
}

std::vector<std::pair<Box, View>> View::exact_parts(const Box& box) const {
  const Range all = box[packed_axis];
  const std::int64_t first_whole = std::min<std::int64_t>(round_up(all.begin, pack), all.end());
  const std::int64_t end_whole = std::max<std::int64_t>(all.end() - all.end() % pack, first_whole);
  std::vector<std::pair<Box, View>> parts;
  for (const Range range :
       {Range::between(all.begin, first_whole), Range::between(first_whole, end_whole),
        Range::between(end_whole, all.end())}) {
    if (range.size == 0) continue;
    auto& [part, view] = parts.emplace_back(box, *this);
    part[packed_axis] = range;
    if (range.size >= pack) continue;
    // Within one pack, a step of the index is one element.
    view.pack = 1;
    view.stride[packed_axis] = 1;
    view.offset += offset_of(part.origin()) - view.offset_of(part.origin());
  }
  return parts;
}

}  // namespace tilesim
