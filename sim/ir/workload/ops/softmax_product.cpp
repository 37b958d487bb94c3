#include "sim/ir/workload/ops/softmax_product.h"

#include <cmath>

#include "sim/ir/workload/ops/reduction.h"
#include "sim/ir/workload/ops/wrapped_operator.h"

namespace tilesim {
namespace {

// The logarithm of the sum of the exponentials of the scores that the mask shows, for each row.
class RowWeights final : public Operator {
 public:
  RowWeights(const Box& scores, const AttentionMask& mask)
      : Operator(shape_of(scores), false), mask_(mask) {
    if (mask_.hides_any()) traits_.periods[kRowAxis] = 0;
    traits_.reduction = scores.columns();
    traits_.empty_state = {-HUGE_VAL};
  }

  ReductionSpan span(const Box& box) const override {
    return mask_.span(box[kRowAxis], reduction());
  }
  std::optional<IndexMap> index_map(int /*operand*/) const override {
    IndexMap map = broadcast_map(whole_box(result_shape()));
    map[kRowAxis] = kRowAxis;
    map[kColumnAxis] = kReductionLoop;
    return map;
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    needs.push_back({0, box, Follows::kRows});
    needs.back().box[kColumnAxis] = k;
  }

  // The product works them out anyway.
  Work work(const Box& /*box*/, Range /*k*/) const override { return {}; }

  RunningState merge(RunningState a, RunningState b) const override {
    return {log_of_sum(a.value, b.value)};
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& row) {
      double weight = -HUGE_VAL;
      Index score = row;
      for (score[kColumnAxis] = k.begin; score[kColumnAxis] < k.end(); ++score[kColumnAxis]) {
        if (mask_.shows(row[kRowAxis], score[kColumnAxis]))
          weight = log_of_sum(weight, operands.at(0, score));
      }
      result[row] = weight;
    });
  }

 private:
  static Shape shape_of(const Box& scores) {
    Shape shape;
    for (const Range& axis : scores.axes) shape.push_back(axis.size);
    shape.back() = 1;
    return shape;
  }

  AttentionMask mask_;
};

class SoftmaxProduct final : public WrappedOperator {
 public:
  SoftmaxProduct(OperatorPtr product, const Box& scores, const AttentionMask& mask)
      : WrappedOperator(std::move(product)), mask_(mask) {
    if (mask_.hides_any()) traits_.periods[kRowAxis] = 0;
    traits_.empty_state = {0, -HUGE_VAL};
    traits_.key_rule = std::make_shared<RowWeights>(scores, mask);
  }

  ReductionSpan span(const Box& box) const override {
    return mask_.span(box[kRowAxis], reduction());
  }

  // Each score takes a maximum, an exponential and a sum, and each running result is rescaled.
  // The last rescaling normalises it.
  Work work(const Box& box, Range k) const override {
    Work work = inner_->work(box, k);
    const std::int64_t scores = box.planes() * box.rows() * k.size;
    work.macs = box.planes() * mask_.pairs(box[kRowAxis], k) * box.columns();
    work.vector_ops = 3 * scores + box.elements().count();
    work.exponentials = scores;
    work.reductions = 2 * scores;
    work.vector_ops_first = true;
    return work;
  }

  RunningState merge(RunningState a, RunningState b) const override {
    const double key = log_of_sum(a.key, b.key);
    if (key == -HUGE_VAL) return empty_state();
    return {a.value * std::exp(a.key - key) + b.value * std::exp(b.key - key), key};
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    std::vector<Need> parts;
    inner_->needs(result.box(), k, parts);
    Box rows = parts[0].box;
    rows[kColumnAxis] = {};
    Block weights(rows);
    key_rule()->evaluate(k, operands, weights);
    Block probabilities(parts[0].box);
    parts[0].box.for_each_index([&](const Index& score) {
      if (!mask_.shows(score[kRowAxis], score[kColumnAxis])) return;
      Index row = score;
      row[kColumnAxis] = 0;
      probabilities[score] = std::exp(operands.at(0, score) - weights.at(row));
    });
    const Block values = operands.crop(1, parts[1].box);
    Operands factors;
    factors.add(0, probabilities);
    factors.add(1, values);
    inner_->evaluate(k, factors, result);
  }

 private:
  AttentionMask mask_;
};

}  // namespace

OperatorPtr softmax_product(OperatorPtr product, const Box& scores, const AttentionMask& mask) {
  return std::make_shared<SoftmaxProduct>(std::move(product), scores, mask);
}

}  // namespace tilesim
