#include "sim/ir/program/split.h"

#include <algorithm>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/wrapped_operator.h"

namespace tilesim {
namespace {

constexpr int kPartAxis = 0;

Box without_part(Box box) {
  box[kPartAxis] = {};
  return box;
}

// A reduction whose result has an axis more: each index of it takes a share of the live steps.
class ReductionPart final : public WrappedOperator {
 public:
  ReductionPart(OperatorPtr whole, std::int64_t parts, std::int64_t k)
      : WrappedOperator(std::move(whole)), parts_(parts), k_(k) {
    traits_.periods[kPartAxis] = 0;
  }

  ReductionSpan span(const Box& box) const override {
    const auto [live, unmasked] = inner_->span(without_part(box));
    const std::int64_t first = live.begin / k_;
    const std::int64_t steps = ceil_div(live.end(), k_) - first;
    const auto start_of = [&](std::int64_t part) {
      return std::min((first + ceil_div(steps * part, parts_)) * k_, reduction());
    };
    return {Range::between(start_of(box[kPartAxis].begin), start_of(box[kPartAxis].end())),
            unmasked};
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    inner_->needs(without_part(box), k, needs);
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    Block part(without_part(result.box()));
    inner_->evaluate(k, operands, part);
    std::ranges::copy(part.values(), result.values().begin());
  }

 private:
  std::int64_t parts_;
  std::int64_t k_;
};

// Merges the running states of the parts. Its operands are their values, and perhaps their keys.
class PartMerge final : public Operator {
 public:
  PartMerge(OperatorPtr whole, std::int64_t parts, const std::optional<Box>& keys)
      : Operator(whole->result_shape()), whole_(std::move(whole)), keys_(keys) {
    traits_.reduction = parts;
  }

  std::optional<IndexMap> index_map(int operand) const override {
    IndexMap map = broadcast_map(operand == 0 ? whole_box(result_shape()) : *keys_);
    map[kPartAxis] = kReductionLoop;
    return map;
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    needs.push_back({0, box, Follows::kRows, Follows::kColumns});
    needs.back().box[kPartAxis] = k;
    if (!keys_) return;
    needs.push_back({1, broadcast_box(box, *keys_)});
    needs.back().box[kPartAxis] = k;
  }

  Work work(const Box& box, Range k) const override {
    return {.vector_ops = box.elements().count() * k.size};
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      RunningState state = whole_->empty_state();
      Index value = index;
      Index key = keys_ ? broadcast_index(index, *keys_) : index;
      for (std::int32_t part = k.begin; part < k.end(); ++part) {
        value[kPartAxis] = key[kPartAxis] = part;
        state = whole_->merge(state, {operands.at(0, value), keys_ ? operands.at(1, key) : 0});
      }
      result[index] = state.value;
    });
  }

 private:
  OperatorPtr whole_;
  std::optional<Box> keys_;
};

Tensor parts_of(const Shape& shape, const Tensor& result, std::int64_t parts) {
  Tensor tensor{
      .whole = whole_box(shape), .dtype = result.dtype.widened(), .is_image = result.is_image};
  if (tensor.whole[kPartAxis].size > 1)
    refuse("`split` needs an axis for the parts, and the result has all {}; reshape it", kMaxRank);
  tensor.whole[kPartAxis] = Range::between(0, parts);
  for (const Range& axis : tensor.whole.axes) tensor.shape.push_back(axis.size);
  require_usable(tensor.shape);
  tensor.shape = result.shape;  // messages leave the parts' axis out
  return tensor;
}

}  // namespace

std::vector<int> tile_reductions(const KernelGraph& graph) {
  std::vector<bool> is_tile(graph.tensors.size());
  for (const int output : graph.outputs) is_tile[output] = true;
  std::vector<int> reductions;
  for (int index = static_cast<int>(graph.ops.size()) - 1; index >= 0; --index) {
    const KernelOp& op = graph.ops[index];
    if (!is_tile[op.output] || !graph.computes(op.output)) continue;
    if (op.rule->reduction() > 0) {
      reductions.push_back(index);
    } else {
      for (const int input : op.inputs) is_tile[input] = true;
    }
  }
  return reductions;
}

std::optional<Split> split_reductions(KernelGraph& graph, std::int64_t cores, std::int64_t k) {
  const std::vector<int> reductions = tile_reductions(graph);
  std::int64_t steps = 1;
  for (const int index : reductions)
    steps = std::max(steps, ceil_div(graph.ops[index].rule->reduction(), k));
  if (steps == 1) return std::nullopt;

  Split split{graph, std::min(cores, steps)};
  split.parts.outputs.clear();
  for (const int index : reductions) {
    KernelOp& merge = graph.ops[index];
    const KernelOp whole = merge;
    merge.inputs.clear();
    const auto add_parts = [&](const OperatorPtr& rule) -> KernelOp& {
      const Tensor parts = parts_of(rule->result_shape(), graph[whole.output], split.count);
      KernelOp& op = split.parts.ops.emplace_back(whole);
      op.rule = std::make_shared<ReductionPart>(rule, split.count, k);
      op.finishes_op = false;
      op.output = split.parts.add_tensor(parts, whole.op->output);
      split.parts.tensors[op.output].source = KernelTensor::Source::kComputed;
      split.parts.tensors[op.output].producer = static_cast<int>(split.parts.ops.size()) - 1;
      split.parts.outputs.push_back(op.output);
      merge.inputs.push_back(graph.add_tensor(parts, whole.op->output));
      return op;
    };
    add_parts(whole.rule);
    std::optional<Box> keys;
    if (const OperatorPtr rule = whole.rule->key_rule()) {
      KernelOp& op = add_parts(rule);
      op.inputs.resize(1);
      op.multiplies = false;
      op.base_cost = 0;
      keys = whole_box(rule->result_shape());
    }
    merge.rule = std::make_shared<PartMerge>(whole.rule, split.count, keys);
    merge.multiplies = false;
    merge.base_cost = 0;
  }
  return split;
}

}  // namespace tilesim
