#include "models/common/matrix_timing.h"

#include <algorithm>

namespace tilesim {

// A fold is one array-sized piece of the stationary matrix. The other dimension streams through
// it, and takes rows + columns - 2 more cycles to cross the array. A stationary operand must first
// be shifted in, a row a cycle. Where folds overlap, the next one is shifted in behind this one's
// stream, so the fill and the drain are paid once.
Cycles systolic_cycles(const SystolicParameters& array, const Product& product,
                       std::int64_t count) {
  const auto [m, n, k] = product;
  const bool preloads = array.dataflow != Dataflow::kOutputStationary;
  const bool inputs_stay = array.dataflow == Dataflow::kInputStationary;
  const double folds = static_cast<double>(count) *
                       static_cast<double>(ceil_div(preloads ? k : m, array.rows)) *
                       static_cast<double>(ceil_div(inputs_stay ? m : n, array.columns));
  const std::int64_t streamed = preloads ? (inputs_stay ? n : m) : k;
  const std::int64_t preload = preloads ? array.rows : 0;
  const auto lone_fold = static_cast<double>(preload + streamed + array.rows + array.columns - 2);
  const double further_fold =
      array.overlap_folds ? static_cast<double>(std::max(streamed, preload)) : lone_fold;
  return Cycles(lone_fold + (folds - 1) * further_fold);
}

Cycles mma_cycles(const Product& tile, double macs_per_cycle, const Product& product,
                  std::int64_t count) {
  const double padded = static_cast<double>(round_up(product.m, tile.m)) *
                        static_cast<double>(round_up(product.n, tile.n)) *
                        static_cast<double>(round_up(product.k, tile.k));
  return Cycles(static_cast<double>(count) * padded / macs_per_cycle);
}

}  // namespace tilesim
