#include "sim/evaluate/engine/fast/kernel_traits.h"

#include <algorithm>
#include <array>

#include "sim/ir/workload/ops/matmul.h"

namespace tilesim {

double stored_bytes(const Kernel& kernel) {
  Bytes bytes;
  for (const int output : kernel.graph.outputs)
    bytes += kernel.graph[output].bytes(kernel.graph[output].whole.elements());
  return static_cast<double>(bytes.count());
}

std::int64_t planes_of_grouped_heads(const Kernel& kernel) {
  const std::int64_t heads = kernel.graph[kernel.graph.outputs[0]].whole[kHeadAxis].size;
  std::int64_t group = 1;
  for (const KernelOp& op : kernel.graph.ops) {
    if (op.has_running_softmax()) group = heads / kernel.graph[op.inputs[1]].whole[kHeadAxis].size;
  }
  return std::max<std::int64_t>(group / kernel.granularity.batch, 1);
}

bool rows_differ_in_length(const Kernel& kernel) {
  StepBuilder builder(kernel);
  const std::int64_t first = builder.enter_tile(kernel.phases[0], {});
  return std::ranges::any_of(std::array{kernel.grid.rows / 2, kernel.grid.rows - 1},
                             [&](std::int64_t row) {
                               return builder.enter_tile(kernel.phases[0], {0, row, 0}) > first;
                             });
}

std::int64_t uneven_groups(const Kernel& kernel) {
  for (const KernelOp& op : kernel.graph.ops) {
    const RowGroups ends = op.rule->row_groups();
    const auto differs = [&](std::int32_t start, std::int32_t end) {
      return std::abs(end - start - ends[0]) > 1;
    };
    if (kernel.grid.rows > std::ssize(ends) &&
        std::ranges::adjacent_find(ends, differs) != ends.end())
      return std::ssize(ends);
  }
  return 0;
}

bool clusters_share_waves(const Kernel& kernel) {
  return kernel.walk.cluster().size() == 1 ||
         (kernel.graph.outputs.size() == 1 && kernel.has_whole_clusters());
}

bool clusters_share_steps(const Kernel& kernel) {
  return kernel.walk.cluster().size() == 1 ||
         (kernel.graph.outputs.size() == 1 &&
          std::ranges::none_of(kernel.graph.ops,
                               [](const KernelOp& op) { return op.rule->has_mask(); }));
}

}  // namespace tilesim
