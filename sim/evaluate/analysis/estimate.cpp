#include "sim/evaluate/analysis/estimate.h"

#include <algorithm>
#include <cmath>

#include "sim/base/limits.h"

namespace tilesim {
namespace {

// Whether later subgraphs read a result of this one, and bring more than the cache holds.
bool is_pushed_out_later(const SubgraphPlan& plan) {
  const Workload& workload = plan.workload;
  return std::ranges::any_of(plan.fusion.outputs(), [&](TensorId id) {
    return !workload[id].consumers.empty() &&
           Bytes(workload.storage_end - workload[id].view.base) > plan.hardware.cache->capacity;
  });
}

}  // namespace

Cycles Estimator::estimate_kernel(const Kernel& kernel, Detail detail, Estimate& estimate) {
  const LoopNest& nest = kernel.nest();
  sampled_.clear();
  if (!time_samples(kernel, nest, detail, estimate)) return {};
  const CacheTraffic misses =
      hardware_.cache ? cache_traffic(kernel, nest, traffic_) : CacheTraffic{};
  if (detail == Detail::kFull && hardware_.dram.device) {
    const StepTimes& typical = *std::ranges::max_element(
        samples_, {}, [](const StepTimes& step) { return step.tiles * step.steps; });
    sampled_ = sample_dram(kernel, typical.depth, std::max(typical.matrix, typical.vector),
                           !hardware_.cache || misses.written > 0);
    Estimate counted_already;
    time_samples(kernel, nest, detail, counted_already);
  }
  double moved = 0;
  for (const auto& [loads, stores] : traffic_.tensors) {
    moved += loads.bytes + stores.bytes;
    estimate.loaded += loads.bytes;
  }
  moved += managed_bytes_.sum(Direction::kRead) + managed_bytes_.sum(Direction::kWrite);
  estimate.loaded += managed_bytes_.sum(Direction::kRead);
  estimate.traffic += Bytes(std::llround(std::min<double>(moved, limits::kCount)));
  estimate.through_cache += misses.entering;
  return kernel_time(kernel, misses, estimate);
}

Estimate Estimator::estimate(const Kernel& kernel) {
  Estimate estimate;
  estimate.cycles = estimate_kernel(kernel, Detail::kRough, estimate);
  return estimate;
}

Estimate Estimator::estimate(const SubgraphPlan& plan, Detail detail) {
  Estimate estimate{plan.launch_cost()};
  for (const Kernel& kernel : plan.kernels) {
    if (!estimate.fits && detail == Detail::kRough) break;
    estimate.cycles += estimate_kernel(kernel, detail, estimate);
  }
  if (estimate.deferred > Cycles(0) && !is_pushed_out_later(plan)) estimate.deferred = {};
  return estimate;
}

Estimate Estimator::estimate(const SubgraphPlan& plan, const SubgraphCost& totals) {
  constexpr double kTolerated = 0.02;
  const Estimate sampled = estimate(plan);
  const auto scale = [](double whole, double from_samples) {
    return from_samples > 0 && std::abs(whole / from_samples - 1) > kTolerated
               ? whole / from_samples
               : 1;
  };
  load_scale_ = scale(totals.loaded.bytes.count(), sampled.loaded);
  work_scale_ = scale(totals.compute.count(), sampled.useful.count());
  if (load_scale_ == 1 && work_scale_ == 1) return sampled;
  const Estimate scaled = estimate(plan);
  load_scale_ = work_scale_ = 1;
  return scaled;
}

}  // namespace tilesim
