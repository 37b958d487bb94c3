#include "sim/lowering/subgraph_plan.h"

#include <algorithm>
#include <iterator>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/lowering/step_builder.h"

namespace tilesim {
namespace {

GridSize checked_grid(const Workload& workload, const Fusion& fusion,
                      const Granularity& granularity) {
  const GridSize size = grid_size(workload, fusion.outputs(), granularity);
  if (size.tiles() > limits::kSteps) {
    refuse("it has {} tiles, and the limit is {} steps; use larger tiles",
           with_commas(size.tiles()), with_commas(limits::kSteps));
  }
  return size;
}

std::vector<SubgraphPlan::Phase> phases_of(const Workload& workload, const Subgraph& subgraph,
                                           const Fusion& fusion) {
  std::vector<SubgraphPlan::Phase> phases;
  for (const std::vector<TensorId>& outputs : fusion.phases(subgraph.output_mode)) {
    SubgraphPlan::Phase& phase = phases.emplace_back();
    for (const TensorId output : outputs) {
      phase.push_back({output, TensorTiles(workload[output], subgraph.granularity),
                       std::ranges::binary_search(subgraph.retained, output)});
    }
  }
  return phases;
}

std::vector<TensorId> union_of(const std::vector<TensorId>& a, const std::vector<TensorId>& b) {
  std::vector<TensorId> both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

Volume space_of_whole(const Workload& workload, const std::vector<TensorId>& tensors) {
  Volume space;
  for (const TensorId id : tensors) space += space_of(workload[id], workload[id].whole);
  return space;
}

}  // namespace

SubgraphPlan::SubgraphPlan(const Workload& graph, const Subgraph& subgraph,
                           std::vector<TensorId> resident)
    : workload(graph),
      granularity(subgraph.granularity),
      fusion(graph, subgraph.ops),
      grid(checked_grid(graph, fusion, granularity)),
      walk(subgraph, grid),
      phases(phases_of(graph, subgraph, fusion)),
      held(union_of(resident, subgraph.retained)),
      held_space(space_of_whole(graph, held)),
      resident_(std::move(resident)),
      retained_(subgraph.retained) {}

bool SubgraphPlan::is_resident(TensorId tensor) const {
  return std::ranges::binary_search(resident_, tensor);
}

bool SubgraphPlan::retains(TensorId tensor) const {
  return std::ranges::binary_search(retained_, tensor);
}

// All of a phase's outputs are live in the first tile, so that none has more steps.
double most_steps(const SubgraphPlan& plan) {
  StepBuilder builder(plan);
  double steps = 0;
  for (const SubgraphPlan::Phase& phase : plan.phases) {
    steps += plan.grid.tiles() * static_cast<double>(builder.enter_tile(phase, TilePlace{}));
  }
  return steps;
}

}  // namespace tilesim
