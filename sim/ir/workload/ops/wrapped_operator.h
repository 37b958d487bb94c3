#pragma once

#include "sim/ir/workload/operator.h"

namespace tilesim {

// An op that computes as another does, but for what it overrides.
class WrappedOperator : public Operator {
 public:
  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    inner_->needs(box, k, needs);
  }
  Work work(const Box& box, Range k) const override { return inner_->work(box, k); }
  void evaluate(Range k, const Operands& operands, Block& result) const override {
    inner_->evaluate(k, operands, result);
  }
  RunningState merge(RunningState a, RunningState b) const override { return inner_->merge(a, b); }
  std::optional<IndexMap> index_map(int operand) const override {
    return inner_->index_map(operand);
  }

 protected:
  explicit WrappedOperator(OperatorPtr inner)
      : Operator(inner->result_shape(), false), inner_(std::move(inner)) {
    const OpTraits& own = inner_->traits();
    traits_ = {.is_pointwise = own.is_pointwise,
               .makes_image = own.makes_image,
               .periods = own.periods,
               .reduction = own.reduction,
               .reduction_grain = own.reduction_grain,
               .empty_state = own.empty_state,
               .key_rule = own.key_rule};
  }

  OperatorPtr inner_;
};

}  // namespace tilesim
