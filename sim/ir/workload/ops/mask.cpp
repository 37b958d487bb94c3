#include "sim/ir/workload/ops/attention_mask.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/pointwise.h"
#include "sim/ir/workload/ops/wrapped_operator.h"

namespace tilesim {
namespace {

// Keeps a band of diagonals. It compares the indices, so no mask is loaded.
class Mask final : public WrappedOperator {
 public:
  Mask(const Shape& shape, const AttentionMask& band, double fill)
      : WrappedOperator(
            pointwise_rule({shape}, [](std::span<const double> x) { return x[0]; }, {1})),
        band_(band),
        fill_(fill) {}

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      result[index] =
          band_.shows(index[kRowAxis], index[kColumnAxis]) ? operands.at(0, index) : fill_;
    });
  }

 private:
  AttentionMask band_;
  double fill_;
};

}  // namespace

AttentionMask read_band(OpArguments& arguments) {
  AttentionMask band;
  if (arguments.integers("lower")) band.first = arguments.integer("lower", 0);
  if (arguments.integers("upper")) band.end = arguments.integer("upper", 0) + 1;
  return band;
}

void add_mask_op(OpCatalog& catalog) {
  catalog["mask"] = [](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    const AttentionMask band = read_band(arguments);
    return std::make_shared<Mask>(arguments.inputs[0], band, arguments.number("value", 0));
  };
}

}  // namespace tilesim
