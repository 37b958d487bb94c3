#include "sim/search/group.h"

#include <algorithm>
#include <tuple>

#include "sim/schedule/fusion.h"
#include "sim/schedule/tile_grid.h"

namespace tilesim {

Group in_order(const Workload& workload, Group group) {
  std::ranges::sort(group.ops, {}, [&](OpId op) { return workload[op].rank; });
  std::ranges::sort(group.retained);
  std::ranges::sort(group.resident);
  return group;
}

Subgraph subgraph_of(const Workload& workload, const Group& group, const TileChoice& choice) {
  Subgraph subgraph{group.ops, choice.granularity, group.retained, choice.traversal,
                    {},        choice.output_mode};
  const Fusion fusion(workload, group.ops);
  if (fusion.outputs().size() == 1) return subgraph;
  const auto outputs =
      std::stable_partition(subgraph.ops.begin(), subgraph.ops.end(),
                            [&](OpId op) { return fusion.is_ephemeral(workload[op].output); });
  std::ranges::stable_sort(outputs, subgraph.ops.end(), {}, [&](OpId op) {
    const GridSize extent = TensorTiles(workload[workload[op].output], Granularity{}).size();
    return std::tuple(extent.planes, extent.rows, extent.columns);
  });
  if (choice.outputs_reversed) std::reverse(outputs, subgraph.ops.end());
  return subgraph;
}

}  // namespace tilesim
