#include "sim/lowering/kernel.h"

#include <algorithm>
#include <tuple>

namespace tilesim {

Kernel choose_kernel(std::int64_t m, std::int64_t n, std::span<const Product> tiles) {
  const Product widest = std::ranges::max(
      tiles, {}, [](const Product& tile) { return std::tuple(tile.m, tile.n, tile.k); });
  Kernel kernel{widest};
  if (m < widest.m) kernel.narrow = Narrow::kM;
  if (n < widest.n && (kernel.narrow == Narrow::kNone || n < m)) kernel.narrow = Narrow::kN;
  if (kernel.narrow == Narrow::kNone) return kernel;

  const auto preference = [](const Product& tile) { return std::tuple(tile.m, -tile.n, -tile.k); };
  for (const Product& tile : tiles) {
    if (tile.m >= (kernel.transposed() ? n : m) && preference(tile) < preference(kernel.tile))
      kernel.tile = tile;
  }
  return kernel;
}

std::optional<Kernel> kernel_of(const Workload& workload, const Op& op, const Hardware& hardware) {
  if (!op.is_product() || hardware.compute.model != ComputeModel::kMma) return std::nullopt;
  const Product product =
      op.rule->work(workload[op.output].whole, op.rule->whole_reduction()).product;
  return choose_kernel(product.m, product.n, hardware.instruction_tiles);
}

}  // namespace tilesim
