#include "sim/ir/workload/ops/reduction.h"

#include <array>
#include <cmath>
#include <map>

#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/window.h"

namespace tilesim {
namespace {

// How a lane becomes one value.
struct Fold {
  // Of one element, at `place` in a lane of `length`.
  RunningState (*term)(double x, double place, double length);
  RunningState (*merge)(RunningState a, RunningState b);
  RunningState empty = {};
  VectorOps each = kOneStep;
  const Fold* keys = nullptr;  // the fold that gives the keys as its values
};

constexpr auto kItself = [](double x, double /*place*/, double /*length*/) {
  return RunningState{x};
};
constexpr auto kAdd = [](RunningState a, RunningState b) {
  return RunningState{a.value + b.value};
};
constexpr auto kLarger = [](RunningState a, RunningState b) { return b.value > a.value ? b : a; };
constexpr auto kSmaller = [](RunningState a, RunningState b) { return b.value < a.value ? b : a; };
constexpr auto kPlace = [](double x, double place, double /*length*/) {
  return RunningState{place, x};
};

constexpr Fold kSum{kItself, kAdd};
constexpr Fold kMean{
    [](double x, double /*place*/, double length) { return RunningState{x / length}; }, kAdd};
constexpr Fold kMeanSquare{
    [](double x, double /*place*/, double length) { return RunningState{x * x / length}; }, kAdd};
constexpr Fold kProduct{
    kItself, [](RunningState a, RunningState b) { return RunningState{a.value * b.value}; }, {1}};
constexpr Fold kLength{kItself, [](RunningState a, RunningState b) {
                         return RunningState{std::hypot(a.value, b.value)};
                       }};
constexpr Fold kMaximum{kItself, kLarger, {-HUGE_VAL}};
constexpr Fold kMinimum{kItself, kSmaller, {HUGE_VAL}};
constexpr Fold kLogSumExp{
    kItself,
    [](RunningState a, RunningState b) { return RunningState{log_of_sum(a.value, b.value)}; },
    {-HUGE_VAL},
    kSoftmaxSteps};
// Of equal elements the first wins, in whatever order the parts of a lane merge.
constexpr Fold kPlaceOfLargest{kPlace,
                               [](RunningState a, RunningState b) {
                                 return std::pair(-b.key, b.value) < std::pair(-a.key, a.value) ? b
                                                                                                : a;
                               },
                               {0, -HUGE_VAL},
                               kOneStep,
                               &kMaximum};
constexpr Fold kPlaceOfSmallest{kPlace,
                                [](RunningState a, RunningState b) {
                                  return std::pair(b.key, b.value) < std::pair(a.key, a.value) ? b
                                                                                               : a;
                                },
                                {0, HUGE_VAL},
                                kOneStep,
                                &kMinimum};

// Makes one value of each lane. If it streams, `k` cuts the longest of the reduced axes.
class Reduce final : public Operator {
 public:
  Reduce(const Shape& input, const AxisSet& reduced, bool keep_axes, const Fold& fold,
         bool streams = false)
      : Operator(shape_after(input, reduced, keep_axes)),
        input_shape_(input),
        input_(whole_box(input)),
        reduced_(reduced),
        keep_axes_(keep_axes),
        fold_(fold),
        longest_(longest_axis(reduced, input_)) {
    // A global pool, whose planes have one element each.
    traits_.makes_image =
        result_shape().size() == 4 && keep_axes && reduced[kRowAxis] && reduced[kColumnAxis];
    if (reduced.any()) traits_.streamed_axis = longest_;
    if (streams) traits_.reduction = input_[longest_].size;
    traits_.empty_state = fold.empty;
    if (fold.keys == nullptr) return;
    Fold keys = *fold.keys;
    keys.each = {};  // a by-product
    traits_.key_rule = streamed(keys);
  }

  std::vector<Stage> stages() const override { return {{streamed(fold_), {0}}}; }

  RunningState merge(RunningState a, RunningState b) const override { return fold_.merge(a, b); }

  std::optional<IndexMap> index_map(int /*operand*/) const override {
    IndexMap map;
    for (int axis = kColumnAxis, kept = kColumnAxis; axis >= 0; --axis)
      map[axis] = reduced_[axis] ? kNoLoop : keep_axes_ ? axis : kept--;
    if (reduction() > 0) map[longest_] = kReductionLoop;
    return map;
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    needs.push_back(lanes_need(sources_of(box, k), reduced_));
  }

  Work work(const Box& box, Range k) const override {
    return lanes_work(sources_of(box, k), fold_.each);
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      const Box lane = sources_of(box_at(index), whole_reduction());
      const View places = View::row_major(lane);
      const auto length = static_cast<double>(lane.elements().count());
      RunningState state = fold_.empty;
      sources_of(box_at(index), k).for_each_index([&](const Index& source) {
        const auto place = static_cast<double>(places.offset_of(source));
        state = fold_.merge(state, fold_.term(operands.at(0, source), place, length));
      });
      result[index] = state.value;
    });
  }

 private:
  OperatorPtr streamed(const Fold& fold) const {
    return std::make_shared<Reduce>(input_shape_, reduced_, keep_axes_, fold, true);
  }

  static Shape shape_after(const Shape& input, const AxisSet& reduced, bool keep_axes) {
    Shape result;
    for (int axis = 0; axis < std::ssize(input); ++axis) {
      const bool is_reduced = reduced[box_axis(input, axis)];
      if (keep_axes || !is_reduced) result.push_back(is_reduced ? 1 : input[axis]);
    }
    return result;
  }

  Box sources_of(const Box& box, Range k) const {
    Box source = input_;
    for (int axis = kColumnAxis, kept = kColumnAxis; axis >= 0; --axis) {
      if (!reduced_[axis]) source[axis] = box[keep_axes_ ? axis : kept--];
    }
    if (reduction() > 0) source[longest_] = k;
    return source;
  }

  Shape input_shape_;
  Box input_;
  AxisSet reduced_;
  bool keep_axes_;
  Fold fold_;
  int longest_;
};

}  // namespace

AxisSet axis_set(const Shape& shape, const std::vector<std::int64_t>& axes) {
  AxisSet set;
  for (const std::int64_t axis : axes) set.set(box_axis(shape, axis));
  return set;
}

int longest_axis(const AxisSet& axes, const Box& whole) {
  int longest = kColumnAxis;
  for (int axis = kColumnAxis; axis >= 0; --axis) {
    if (axes[axis] && (!axes[longest] || whole[axis].size > whole[longest].size)) longest = axis;
  }
  return longest;
}

Need lanes_need(const Box& box, const AxisSet& reduced) {
  return {0, box, reduced[kRowAxis] ? Follows::kNeither : Follows::kRows,
          reduced[kColumnAxis] ? Follows::kNeither : Follows::kColumns};
}

Work lanes_work(const Box& box, const VectorOps& each) {
  const std::int64_t elements = box.elements().count();
  return {.vector_ops = elements * each.all,
          .exponentials = elements * each.exponentials,
          .reductions = elements * each.reductions};
}

OperatorPtr statistic_rule(const Shape& input, const AxisSet& reduced, Statistic statistic) {
  constexpr std::array kFolds{&kMean, &kMeanSquare, &kLogSumExp};
  return std::make_shared<Reduce>(input, reduced, true,
                                  *kFolds[static_cast<std::size_t>(statistic)], true);
}

void add_reduction_ops(OpCatalog& catalog) {
  const std::map<std::string, Fold> folds{
      {"argmax", kPlaceOfLargest}, {"argmin", kPlaceOfSmallest}, {"reduce_l2", kLength},
      {"reduce_max", kMaximum},    {"reduce_mean", kMean},       {"reduce_min", kMinimum},
      {"reduce_prod", kProduct},   {"reduce_sum", kSum},
  };
  for (const auto& [type, fold] : folds) {
    catalog[type] = [apply = fold](OpArguments& arguments) {
      arguments.require_inputs(1, 1);
      const Shape& input = arguments.inputs[0];
      const AxisSet axes = axis_set(input, arguments.integers("axes").value_or(Shape{-1}));
      return std::make_shared<Reduce>(input, axes, arguments.flag("keepdims", true), apply);
    };
  }
  catalog["global_avg_pool"] = [](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    const Shape& image = arguments.inputs[0];
    require_image(image);
    return std::make_shared<Reduce>(image, axis_set(image, {2, 3}), true, kMean);
  };
}

}  // namespace tilesim
