#include "sim/explore/search/kernel_sizes.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "sim/base/limits.h"
#include "sim/explore/search/tile_sizes.h"
#include "sim/ir/schedule/defaults.h"
#include "sim/ir/schedule/extra_rules.h"
#include "sim/ir/schedule/fusion.h"
#include "sim/ir/schedule/tile_grid.h"
#include "sim/ir/workload/ops/matmul.h"

namespace tilesim {
namespace {

// Sizes are multiples of `unit`, and those below it powers of two from `least` up.
AllowedSizes allowed_sizes(std::int64_t extent, std::int64_t unit, std::int64_t least) {
  std::set<std::int64_t> coarse{extent};
  for (std::int64_t size = least; size < std::min(unit, extent); size *= 2) coarse.insert(size);
  for (std::int64_t size = unit; size < extent; size *= 2) coarse.insert(size);
  std::set<std::int64_t> fine = coarse;
  const auto add_even = [&](std::int64_t parts) {
    fine.insert(std::min(round_up(ceil_div(extent, parts), unit), extent));
  };
  for (std::int64_t size = unit; size < extent; size *= 2) {
    add_even(ceil_div(extent, size));
    for (const std::int64_t quarters : {5, 6, 7})
      fine.insert(std::min(round_up(size * quarters / 4, unit), extent));
  }
  for (std::int64_t parts = 2; parts <= 8; ++parts) add_even(parts);
  return {{coarse.begin(), coarse.end()}, {fine.begin(), fine.end()}};
}

// An image's tile is whole lines, or an even part of one.
AllowedSizes allowed_pixels(const Tensor& image, std::int64_t least) {
  const std::int64_t line = image.whole.columns();
  AllowedSizes allowed = allowed_sizes(image.whole.rows(), 1, 1);
  for (std::vector<std::int64_t>* sizes : {&allowed.coarse, &allowed.fine}) {
    for (std::int64_t& size : *sizes) size = std::min(size * line, limits::kExtent);
    for (std::int64_t part = line; part > least;)
      sizes->insert(sizes->begin(), part = ceil_div(part, 2));
    const std::int64_t smallest = std::min(least / 2, sizes->back());
    std::erase_if(*sizes, [&](std::int64_t size) { return size < smallest; });
  }
  return allowed;
}

// A tile that straddles two groups of heads loads the keys of both, so attention's tiles would be
// unequal. Each batch shrinks until it is an even part of a group or of the heads, or all heads.
std::vector<std::int64_t> even_batches(const std::vector<std::int64_t>& batches, std::int64_t group,
                                       std::int64_t heads) {
  std::set<std::int64_t> even;
  for (std::int64_t batch : batches) {
    if (batch > heads) batch -= batch % heads;
    while (batch < heads && group % batch != 0 && (batch % group != 0 || heads % batch != 0))
      --batch;
    even.insert(batch);
  }
  return {even.begin(), even.end()};
}

// Even parts that are still worth a burst, after 0 for the whole line.
std::vector<std::int64_t> parts_of_line(std::int64_t pixels) {
  constexpr std::int64_t kFewestPixels = 8;
  std::vector<std::int64_t> parts{0};
  for (std::int64_t count = 2; pixels / count >= kFewestPixels; count *= 2)
    parts.push_back(ceil_div(pixels, count));
  return parts;
}

}  // namespace

KernelSizes kernel_sizes(const Goal& goal, const Group& group, bool any_size) {
  const Workload& workload = goal.workload;
  const Subgraph subgraph = subgraph_of(goal, group, {});
  Granularity most = whole_tile(workload, subgraph);
  KernelSizes sizes;
  std::int64_t grain = 1;
  std::int64_t heads = 1;  // of attention
  for (const Op* running : fusion_of(workload, group).ops_as_run()) {
    const Op& op = *running;
    if (!op.is_product()) continue;
    sizes.multiplies = true;
    grain = std::lcm(grain, op.rule->reduction_grain());
    const Box& result = workload[op.output].whole;
    sizes.has_mask |= op.rule->has_mask();
    const std::int64_t key_heads = workload[op.inputs[1]].whole[kHeadAxis].size;
    if (op.rule->kind() == OpKind::kAttention) {
      heads = result[kHeadAxis].size;
      sizes.heads_in_group = heads / key_heads;
    }
  }
  const bool is_stated = goal.hardware.compute.model == ComputeModel::kCost;
  if (workload.extra_rules && is_stated) {
    const Granularity& largest = workload.extra_rules->largest_tile;
    most = {std::min(most.w, largest.w), std::min(most.h, largest.h), std::min(most.k, largest.k)};
  }

  // Shorter rows than this waste any memory's bursts.
  constexpr std::int64_t kShortestRow = 16;
  Granularity unit = sizes.multiplies || is_stated ? unit_tile(goal.hardware)
                                                   : Granularity{kShortestRow, 1, kShortestRow};
  const auto least = [&](std::int64_t size) { return any_size || is_stated ? 1 : size; };
  const std::vector<TensorId> outputs = Fusion(workload, subgraph).outputs();
  const Tensor& result = workload[outputs[0]];
  const Library& library = goal.hardware.library;
  const Product multiples = result.is_image ? Product{1, 1, 1} : goal.hardware.tile_multiples;
  const auto [least_h, least_w, least_k] = sizes.multiplies ? library.smallest_tile : multiples;
  unit = {std::lcm(round_up(least_w, unit.w), multiples.n),
          std::lcm(round_up(least_h, unit.h), multiples.m),
          std::lcm(round_up(least_k, unit.k), multiples.k)};
  const bool cuts_channels = result.is_image && !sizes.multiplies;
  sizes.w = allowed_sizes(most.w, cuts_channels ? 1 : unit.w, least(unit.w));
  sizes.h =
      result.is_image
          ? allowed_pixels(result, least(std::max(unit.h, kShortestRow)))
          : allowed_sizes(most.h, unit.h,
                          least(round_up(ceil_div(unit.h, sizes.heads_in_group), multiples.m)));
  if (sizes.multiplies && library.has_few_sides) {
    sizes.w.fine = sizes.w.coarse;
    sizes.h.fine = sizes.h.coarse;
  }
  if (result.is_image) sizes.lines = parts_of_line(result.whole.columns());
  const std::int64_t k_unit = std::lcm(unit.k, grain);
  sizes.k =
      allowed_sizes(most.k, k_unit,
                    grain > 1 && !any_size ? std::max(k_unit / 4 / grain, std::int64_t{1}) * grain
                                           : least(k_unit));
  if (sizes.multiplies && library.has_few_depths) {
    // The last step of a longer `k` is clipped.
    if (!result.is_image)
      sizes.k.coarse.back() = static_cast<std::int64_t>(std::min<std::uint64_t>(
          k_unit * std::bit_ceil<std::uint64_t>(ceil_div(most.k, k_unit)), limits::kExtent));
    sizes.k.fine = sizes.k.coarse;
  }
  const std::int64_t planes = grid_size(workload, outputs, Granularity{}).planes;
  sizes.batch = allowed_sizes(
      subgraph.rules == ExecutionRules::kVersion2 ? std::min(planes, limits::kExtent) : 1, 1, 1);
  if (subgraph.rules == ExecutionRules::kVersion2) {
    for (std::vector<std::int64_t>* batches : {&sizes.batch.coarse, &sizes.batch.fine}) {
      if (heads > 1) *batches = even_batches(*batches, sizes.heads_in_group, heads);
      if (!std::ranges::binary_search(*batches, sizes.heads_in_group))
        batches->insert(std::ranges::upper_bound(*batches, sizes.heads_in_group),
                        sizes.heads_in_group);
    }
  }
  return sizes;
}

}  // namespace tilesim
