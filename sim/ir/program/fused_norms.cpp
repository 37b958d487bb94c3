#include "sim/ir/program/fused_norms.h"

#include <algorithm>

#include "sim/ir/program/split.h"
#include "sim/ir/workload/ops/lane_maps.h"
#include "sim/ir/workload/ops/pointwise.h"

namespace tilesim {
namespace {

// It takes the rows of its first operand as they are, `k` of their elements in a step.
bool cuts_rows_of_left(const KernelGraph& graph, int index, std::int64_t k) {
  const KernelOp& op = graph.ops[index];
  const std::optional<IndexMap> map = op.rule->index_map(0);
  return op.multiplies && op.rule->reduction() > k && map && !op.rule->key_rule() &&
         (*map)[kRowAxis] == kRowAxis && (*map)[kColumnAxis] == kReductionLoop &&
         std::ranges::count(tile_reductions(graph), index) > 0;
}

// The ops that read the norm's result, if all of them are such products.
std::vector<int> products_after(const KernelGraph& graph, const KernelOp& norm, std::int64_t k) {
  if (!norm.op->is_norm() || norm.rule->streamed_axis() != kColumnAxis) return {};
  std::vector<int> products;
  for (int index = 0; index < std::ssize(graph.ops); ++index) {
    const std::vector<int>& inputs = graph.ops[index].inputs;
    const auto uses = std::ranges::count(inputs, norm.output);
    if (uses == 0) continue;
    if (uses > 1 || inputs[0] != norm.output || !cuts_rows_of_left(graph, index, k)) return {};
    products.push_back(index);
  }
  return products;
}

KernelOp vector_op(KernelOp like, OperatorPtr rule, std::vector<int> inputs, int output) {
  like.rule = std::move(rule);
  like.inputs = std::move(inputs);
  like.output = output;
  like.multiplies = false;
  like.base_cost = 0;
  return like;
}

int add_like(KernelGraph& graph, const Shape& shape, const DType& dtype, const KernelOp& op) {
  return graph.add_tensor({.shape = shape, .whole = whole_box(shape), .dtype = dtype},
                          op.op->output);
}

void scale_after(KernelGraph& graph, int index, const std::vector<int>& products,
                 const RowScaling& scaling) {
  const KernelOp norm = graph.ops[index];
  const Shape& of_rows = scaling.statistic->result_shape();
  const int statistic = add_like(graph, of_rows, graph[norm.output].dtype.widened(), norm);
  for (auto product = products.rbegin(); product != products.rend(); ++product) {
    KernelOp& sums = graph.ops[*product];
    const KernelOp whole = sums;
    const Shape shape = graph[whole.output].shape;
    sums.output = add_like(graph, shape, graph[whole.output].dtype, whole);
    sums.finishes_op = false;
    if (norm.inputs.size() == 1) sums.inputs[0] = norm.inputs[0];
    KernelOp scaled = vector_op(whole, pointwise_rule({shape, of_rows}, scaling.apply, {1}),
                                {sums.output, statistic}, whole.output);
    graph.ops.insert(graph.ops.begin() + *product + 1, std::move(scaled));
  }
  graph.ops[index] = vector_op(norm, scaling.statistic, {norm.inputs[0]}, statistic);
  graph.ops[index].finishes_op = false;
  if (norm.inputs.size() > 1) {
    const auto times = [](std::span<const double> x) { return x[0] * x[1]; };
    const OperatorPtr weighted =
        pointwise_rule({graph[norm.inputs[0]].shape, graph[norm.inputs[1]].shape}, times, {1});
    graph.ops.insert(graph.ops.begin() + index,
                     vector_op(norm, weighted, norm.inputs, norm.output));
  }
  graph.link_producers();
}

bool follows_product(const KernelGraph& graph, int tensor) {
  std::vector<bool> is_after(graph.tensors.size());
  for (const KernelOp& op : graph.ops) {
    is_after[op.output] =
        op.multiplies || std::ranges::any_of(op.inputs, [&](int input) { return is_after[input]; });
  }
  return is_after[tensor];
}

}  // namespace

void scale_products_by_norms(KernelGraph& graph, std::int64_t k) {
  for (int index = 0; index < std::ssize(graph.ops); ++index) {
    const KernelOp& norm = graph.ops[index];
    const KernelTensor& result = graph.tensors[norm.output];
    if (result.is_retained || result.is_also_stored) continue;
    const std::vector<int> products = products_after(graph, norm, k);
    const auto has_bias = [&](int product) { return graph.ops[product].inputs.size() > 2; };
    if (products.empty() || std::ranges::any_of(products, has_bias)) continue;
    if (const std::optional<RowScaling> scaling = row_scaling_of(*norm.rule))
      scale_after(graph, index, products, *scaling);
  }
}

// The pass would compute a product in front of the norm a second time.
bool needs_statistics_first(const KernelGraph& graph, const KernelOp& op, std::int64_t k) {
  return !products_after(graph, op, k).empty() && !follows_product(graph, op.inputs[0]) &&
         !op.rule->stages().empty();
}

}  // namespace tilesim
