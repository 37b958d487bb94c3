#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "models/common/exchange.h"
#include "models/common/product.h"
#include "models/common/view.h"
#include "models/common/work.h"
#include "sim/ir/workload/block.h"
#include "sim/ir/workload/shape.h"

namespace tilesim {

struct Need {
  int operand = 0;
  Box box;  // never empty
  Follows rows = Follows::kNeither;
  Follows columns = Follows::kNeither;
};

struct Work {
  Product product;            // for the matrix unit...
  std::int64_t products = 0;  // ...this many times
  std::int64_t macs = 0;      // the useful multiply-adds among those
  std::int64_t vector_ops = 0;
  std::int64_t divisions = 0;  // among the vector ops
  std::int64_t exponentials = 0;
  std::int64_t reductions = 0;
  std::int64_t sigmoids = 0;
  bool vector_ops_first = false;  // they make the product's operand, and don't follow it
  // How many different right operands the products have, if fewer than one each. Products that
  // share one can run as a single taller product.
  std::int64_t right_operands = 0;
  // Of a convolution: the right operands are its groups, and the reduction has this many terms for
  // each input channel.
  std::int64_t taps = 0;

  VectorOps vector() const { return {vector_ops, divisions, exponentials, reductions, sigmoids}; }
};

// A kernel is a nest of loops: one over each axis of a result, and one over k.
inline constexpr int kReductionLoop = kMaxRank;
inline constexpr int kNoLoop = -1;
// For each axis of an operand, the loop whose range it takes; or kNoLoop, for the whole axis.
using IndexMap = std::array<int, kMaxRank>;

// The map of an operand that is broadcast to the result.
inline IndexMap broadcast_map(const Box& whole_operand) {
  IndexMap map;
  for (int axis = 0; axis < kMaxRank; ++axis)
    map[axis] = whole_operand[axis].size == 1 ? kNoLoop : axis;
  return map;
}

// The parts of a reduction that count for any element of a box, and for all of them.
struct ReductionSpan {
  Range live;
  Range unmasked;
};

// The running state of one element of a reduction: its value over the terms so far, and for some
// reductions a key that says how much that value weighs.
struct RunningState {
  double value = 0;
  double key = 0;
};

// Where each group of consecutive rows ends, rising. No group is empty.
using RowGroups = std::span<const std::int32_t>;

class Operator;
using OperatorPtr = std::shared_ptr<const Operator>;

// One of the simpler ops that a kernel runs in place of an op. The last makes the op's result.
struct Stage {
  OperatorPtr rule;
  // The op's own operands are counted first, and then the results of the stages.
  std::vector<int> inputs;
  bool is_statistic = false;  // of whole lanes, so that it takes a pass of its own
};

// A strided window may read an axis of its image in phases: position p is then place p / step of
// phase p % step, so that a box of places skips the positions between them. The phases of an axis
// are numbered along one that images leave unused.
constexpr int phase_axis_of(int axis) { return axis - (kRowAxis - 1); }

// How far the reads of an image can be thinned out.
enum class Thinning : std::uint8_t { kGapsBetweenTaps, kLinesInPhases, kAllInPhases };

// An image op that asks only for what its windows touch, and not for their bounding box.
struct Subsampling {
  struct Phases {
    std::int64_t step = 1;
    std::int64_t count = 1;  // up to the last that is touched
  };
  OperatorPtr rule;
  std::array<Phases, 3> axes;  // planes, lines and columns, by phase_axis_of()

  bool has_phases() const { return axes[0].step > 1 || axes[1].step > 1 || axes[2].step > 1; }
};

// What kernels and libraries know an op as, where its boxes and its work do not tell.
enum class OpKind : std::uint8_t {
  kOther,
  kIdentity,  // the same values, perhaps of another dtype
  kReshape,
  kMultiply,
  kGate,    // the activation of a gated MLP
  kSelect,  // its second operand where the first is true, and elsewhere the third
  kNanTest,
  kSoftmax,
  kNorm,
  kAttention,
};

// For each axis: equally large boxes need alike if they lie a multiple of this apart. It is the
// size of a group that shares an operand, or 0 where any two places may differ.
using Periods = std::array<std::int32_t, kMaxRank>;
inline constexpr Periods kRegular{1, 1, 1, 1, 1, 1, 1, 1};

// Of an op that picks rows of its first operand, by the indices in its second.
struct Lookup {
  std::int64_t table_rows = 0;
  Range index_axes{0, 0};  // of the result
};

// What holds for an op as a whole. Its constructor states those that apply.
struct OpTraits {
  OpKind kind = OpKind::kOther;
  // Each element comes from the same place in each operand, so they share a storage tiling.
  bool is_pointwise = false;
  // The result is [batch, channels, height, width], and is tiled by pixels and channels.
  bool makes_image = false;
  // Unless it is regular, the index maps hold only within a tile, for the steps that span() says
  // are unmasked.
  Periods periods = kRegular;

  // The length of the reduction that a schedule may split into steps, or 0.
  std::int64_t reduction = 0;
  // The index maps hold only for parts of `k` that are multiples of this.
  std::int64_t reduction_grain = 1;
  RunningState empty_state;  // over no terms
  // The reduction of the first operand that gives the keys, if the states have any.
  OperatorPtr key_rule;
  // Its stages run only where `k` cuts this axis, so that no lane has to fit whole.
  std::optional<int> streamed_axis;
  std::optional<int> masked_operand;  // of which tiles skip the part that the mask hides

  // Rows of the result that share their operands. A kernel makes each group's by themselves.
  std::vector<std::int32_t> row_groups;
  // Where the operands lie, in a result that is just those side by side.
  std::vector<Index> places;
  Lookup lookup;
  std::optional<Exchange> exchange;
};

// What an op does: a map from a box of its result to the boxes that it needs, and the work that
// takes. Lowering knows ops only through this. `k` is a part of the reduction, and means nothing
// to an op without one.
class Operator {
 public:
  virtual ~Operator() = default;

  // Appends to `needs`.
  virtual void needs(const Box& box, Range k, std::vector<Need>& needs) const = 0;
  virtual Work work(const Box& box, Range k) const = 0;
  // Gives `result`, which starts at zero, each value over the part `k` alone.
  virtual void evaluate(Range k, const Operands& operands, Block& result) const = 0;

  // The state of a reduction over the terms of two states.
  virtual RunningState merge(RunningState a, RunningState b) const { return {a.value + b.value}; }
  virtual ReductionSpan span(const Box& /*box*/) const {
    return {whole_reduction(), whole_reduction()};
  }
  // Stated by an op whose needs are copies of its loops' ranges, and whose work depends on sizes
  // alone, but for the last part of `k`. The steps of such ops repeat, and are costed in closed
  // form.
  virtual std::optional<IndexMap> index_map(int /*operand*/) const { return std::nullopt; }

  // The stages that a kernel runs in its place, if any.
  virtual std::vector<Stage> stages() const { return {}; }
  // Nothing if it would skip no pixel of its first operand.
  virtual std::optional<Subsampling> subsampling(Thinning /*most*/) const { return std::nullopt; }
  // The result as another view of its only operand's storage, if strides can express it.
  virtual std::optional<View> alias(const View& /*operand*/) const { return std::nullopt; }

  const Shape& result_shape() const { return result_shape_; }
  const OpTraits& traits() const { return traits_; }

  OpKind kind() const { return traits_.kind; }
  bool is_pointwise() const { return traits_.is_pointwise; }
  bool makes_image() const { return traits_.makes_image; }
  std::int64_t reduction() const { return traits_.reduction; }
  std::int64_t reduction_grain() const { return traits_.reduction_grain; }
  RunningState empty_state() const { return traits_.empty_state; }
  OperatorPtr key_rule() const { return traits_.key_rule; }
  std::optional<int> streamed_axis() const { return traits_.streamed_axis; }
  RowGroups row_groups() const { return traits_.row_groups; }
  const std::optional<Exchange>& exchange() const { return traits_.exchange; }
  std::int64_t table_rows() const { return traits_.lookup.table_rows; }

  bool varies_by_place() const { return traits_.periods != kRegular; }
  bool copies_ranges() const { return !varies_by_place() && index_map(0).has_value(); }
  // No box of the result needs more of the operands in a step than one as large at its origin.
  // Along the outermost axis only the parts of a split reduction differ, and the first is longest.
  bool first_box_needs_most() const {
    return std::equal(kRegular.begin() + 1, kRegular.end(), traits_.periods.begin() + 1) &&
           index_map(0).has_value();
  }
  std::optional<Index> place_of(int operand) const {
    return traits_.places.empty() ? std::nullopt : std::optional(traits_.places[operand]);
  }
  // An index operand has no say in the result's dtype.
  bool holds_indices(int operand) const { return operand == 1 && table_rows() > 0; }
  // At most how many scattered rows of a table `box` needs, each as a slice of its own.
  std::int64_t rows_looked_up(const Box& box) const {
    const Range axes = traits_.lookup.index_axes;
    std::int64_t indices = 1;
    for (int axis = axes.begin; axis < axes.end(); ++axis) indices *= box[axis].size;
    return std::min(indices, table_rows());
  }
  Range whole_reduction() const { return Range::between(0, reduction()); }
  bool has_mask() const { return span(whole_box(result_shape_)).unmasked != whole_reduction(); }
  // Multiply-adds and vector operations together: a measure of how long evaluate() takes in all.
  double whole_operations() const {
    const Work all = work(whole_box(result_shape_), whole_reduction());
    return static_cast<double>(all.macs) + static_cast<double>(all.vector_ops);
  }

 protected:
  // A result that is never held whole may pass the limit on a tensor's size.
  explicit Operator(Shape result_shape, bool is_tensor = true)
      : result_shape_(std::move(result_shape)) {
    if (is_tensor) require_usable(result_shape_);
  }

  OpTraits traits_;

 private:
  Shape result_shape_;
};

}  // namespace tilesim
