#include "sim/ir/program/streaming.h"

#include <algorithm>

#include "sim/ir/program/fused_norms.h"
#include "sim/ir/workload/ops/softmax_product.h"

namespace tilesim {
namespace {

OpKind kind_of(const KernelOp& op) { return op.op->rule->kind(); }

// The operand that an op hands on unchanged: of a cast, or of the guard against NaN with which
// exporters follow a masked softmax.
std::optional<int> handed_on(const KernelGraph& graph, const KernelOp& op) {
  if (kind_of(op) == OpKind::kIdentity) return op.inputs[0];
  if (kind_of(op) != OpKind::kSelect || op.inputs.size() < 3 || !graph.computes(op.inputs[0]) ||
      graph[op.inputs[2]].whole != graph[op.output].whole)
    return std::nullopt;
  const KernelOp& test = graph.producer_of(op.inputs[0]);
  const bool guards = kind_of(test) == OpKind::kNanTest && test.inputs[0] == op.inputs[2];
  return guards ? std::optional(op.inputs[2]) : std::nullopt;
}

// The scores of which `tensor` is the softmax along the rows, if it is one and need not be kept.
std::optional<int> scores_behind(const KernelGraph& graph, std::optional<int> tensor) {
  while (tensor && graph.computes(*tensor) && !graph.tensors[*tensor].is_retained &&
         !graph.tensors[*tensor].is_also_stored) {
    const KernelOp& op = graph.producer_of(*tensor);
    if (kind_of(op) == OpKind::kSoftmax && op.rule->streamed_axis() == kColumnAxis)
      return op.inputs[0];
    tensor = handed_on(graph, op);
  }
  return std::nullopt;
}

// A matmul without a bias, which sums along the rows of its first operand.
bool is_plain_product(const KernelOp& op) {
  return op.multiplies && op.inputs.size() == 2 && op.rule->copies_ranges() &&
         (*op.rule->index_map(0))[kColumnAxis] == kReductionLoop;
}

std::int64_t lane_length(const KernelGraph& graph, const KernelOp& op) {
  const std::optional<int> axis = op.rule->streamed_axis();
  return axis ? graph[op.inputs[0]].whole[*axis].size : 0;
}

Tensor result_of(const Stage& stage, const Tensor& operand, const Tensor& result) {
  const Shape& shape = stage.rule->result_shape();
  return {.shape = shape,
          .whole = whole_box(shape),
          .dtype = stage.is_statistic ? result.dtype.widened() : operand.dtype,
          .is_image = stage.is_statistic && result.is_image};
}

}  // namespace

void fuse_softmax_into_products(KernelGraph& graph) {
  for (KernelOp& op : graph.ops) {
    if (!is_plain_product(op)) continue;
    if (const std::optional<int> scores = scores_behind(graph, op.inputs[0])) {
      op.rule = softmax_product(op.rule, graph[op.inputs[0]].whole, {});
      op.inputs[0] = *scores;
    }
  }
}

bool may_vanish_into_product(const Op& op) {
  const OpKind kind = op.rule->kind();
  return kind == OpKind::kIdentity || kind == OpKind::kSoftmax || kind == OpKind::kSelect ||
         kind == OpKind::kNanTest;
}

std::int64_t longest_streamed_lane(const KernelGraph& graph) {
  std::int64_t longest = 0;
  for (const KernelOp& op : graph.ops) {
    if (op.multiplies) return 0;
    longest = std::max(longest, lane_length(graph, op));
  }
  return longest;
}

Expansion expand_stages(KernelGraph& graph, std::int64_t k) {
  Expansion expansion;
  const bool streams = longest_streamed_lane(graph) > k;
  for (std::size_t index = 0; index < graph.ops.size(); ++index) {
    const std::optional<int> axis = graph.ops[index].rule->streamed_axis();
    const bool is_cut = streams && lane_length(graph, graph.ops[index]) > k;
    if (axis && !is_cut && !needs_statistics_first(graph, graph.ops[index], k)) continue;
    const std::vector<Stage> stages = graph.ops[index].rule->stages();
    if (stages.empty()) continue;

    const KernelOp whole = graph.ops[index];
    std::vector<int> values = whole.inputs;
    std::vector<KernelOp> replacements;
    std::vector<int> statistics;
    for (const Stage& stage : stages) {
      KernelOp& op = replacements.emplace_back(whole);
      op.rule = stage.rule;
      op.inputs.clear();
      for (const int input : stage.inputs) op.inputs.push_back(values[input]);
      if (&stage == &stages.back()) break;
      op.output = graph.add_tensor(result_of(stage, graph[whole.inputs[0]], graph[whole.output]),
                                   whole.op->output);
      op.base_cost = 0;
      op.finishes_op = false;
      values.push_back(op.output);
      if (stage.is_statistic) statistics.push_back(op.output);
    }
    graph.ops[index] = replacements.back();
    graph.ops.insert(graph.ops.begin() + index, replacements.begin(), replacements.end() - 1);
    index += replacements.size() - 1;
    graph.link_producers();
    if (statistics.empty()) continue;
    expansion.statistics.push_back(std::move(statistics));
    expansion.cuts_rows |= is_cut && axis == kRowAxis;
    expansion.cuts_columns |= is_cut && axis == kColumnAxis;
  }
  return expansion;
}

}  // namespace tilesim
