#include "sim/ir/workload/ops/lane_maps.h"

#include <Eigen/Core>
#include <cmath>
#include <numeric>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/reduction.h"

// Ops that make a lane of each lane: softmax, the norms, and a running sum.
namespace tilesim {
namespace {

using Lane = Eigen::ArrayXd;

Box with_whole_axes(Box box, const AxisSet& axes, const Box& whole) {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (axes[axis]) box[axis] = whole[axis];
  }
  return box;
}

Lane read_lane(const Operands& operands, const Box& box) {
  Lane lane(box.elements().count());
  double* value = lane.data();
  box.for_each_index([&](const Index& index) { *value++ = operands.at(0, index); });
  return lane;
}

// How a lane becomes another.
struct LaneRule {
  std::function<Lane(const Lane&)> transform;
  VectorOps each;
  // The same in two passes, if it can be: statistics of the lane, and then a formula of an element
  // and those.
  std::vector<Statistic> statistics = {};
  Formula apply = {};
  VectorOps each_applied = {1};
  OpKind kind = OpKind::kOther;
  bool only_scales = false;  // by a factor that its one statistic gives
};

// Makes a lane of each lane, and then applies a scale and a bias where it has those operands.
class LaneMap final : public Operator {
 public:
  LaneMap(const std::vector<Shape>& inputs, const AxisSet& reduced, LaneRule rule)
      : Operator(inputs[0]), inputs_(inputs), reduced_(reduced), rule_(std::move(rule)) {
    for (const Shape& shape : inputs) {
      if (broadcast(inputs[0], shape) != inputs[0]) {
        refuse("the scale or bias {} does not fit the input {}", shape_text(shape),
               shape_text(inputs[0]));
      }
      operands_.push_back(whole_box(shape));
    }
    traits_.kind = rule_.kind;
    if (!rule_.statistics.empty()) traits_.streamed_axis = longest_axis(reduced_, operands_[0]);
  }

  std::optional<IndexMap> index_map(int operand) const override {
    IndexMap map = broadcast_map(operands_[operand]);
    for (int axis = 0; operand == 0 && axis < kMaxRank; ++axis)
      map[axis] = reduced_[axis] ? kNoLoop : axis;
    return map;
  }

  std::vector<Stage> stages() const override {
    std::vector<Stage> stages;
    if (rule_.statistics.empty()) return stages;
    std::vector<int> inputs{0};
    std::vector<Shape> shapes{inputs_[0]};
    for (const Statistic statistic : rule_.statistics) {
      inputs.push_back(static_cast<int>(inputs_.size() + stages.size()));
      stages.push_back({statistic_rule(inputs_[0], reduced_, statistic), {0}, true});
      shapes.push_back(stages.back().rule->result_shape());
    }
    const std::size_t scale = inputs.size();
    for (int operand = 1; operand < std::ssize(inputs_); ++operand) {
      inputs.push_back(operand);
      shapes.push_back(inputs_[operand]);
    }
    const auto formula = [apply = rule_.apply, scale](std::span<const double> x) {
      return apply(x) * (x.size() > scale ? x[scale] : 1) +
             (x.size() > scale + 1 ? x[scale + 1] : 0);
    };
    stages.push_back({pointwise_rule(shapes, formula, rule_.each_applied), inputs});
    return stages;
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    needs.push_back(lanes_need(lanes_of(box), reduced_));
    for (int operand = 1; operand < std::ssize(operands_); ++operand)
      needs.push_back({operand, broadcast_box(box, operands_[operand])});
  }

  Work work(const Box& box, Range /*k*/) const override {
    return lanes_work(lanes_of(box), rule_.each);
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    with_whole_axes(result.box(), reduced_, Box{}).for_each_index([&](const Index& start) {
      const Box lane = lanes_of(box_at(start));
      const Lane values = rule_.transform(read_lane(operands, lane));
      const double* value = values.data();
      lane.for_each_index([&](const Index& index) {
        if (result.box().contains(index)) result[index] = scaled(*value, index, operands);
        ++value;
      });
    });
  }

  std::optional<RowScaling> row_scaling() const {
    if (!rule_.only_scales || inputs_.size() > 2 || reduced_.count() > 1) return std::nullopt;
    return RowScaling{stages()[0].rule, rule_.apply};
  }

 private:
  Box lanes_of(const Box& box) const { return with_whole_axes(box, reduced_, operands_[0]); }

  double scaled(double value, const Index& index, const Operands& operands) const {
    if (operands_.size() > 1) value *= operands.at(1, broadcast_index(index, operands_[1]));
    if (operands_.size() > 2) value += operands.at(2, broadcast_index(index, operands_[2]));
    return value;
  }

  std::vector<Shape> inputs_;
  AxisSet reduced_;
  LaneRule rule_;
  std::vector<Box> operands_;
};

Lane log_softmax(const Lane& x) {
  const Lane shifted = x - x.maxCoeff();
  return shifted - std::log(shifted.exp().sum());
}

Lane running_sum(Lane x) {
  std::partial_sum(x.begin(), x.end(), x.begin());
  return x;
}

OpCatalog::mapped_type along_one_axis(const LaneRule& rule) {
  return [=](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    const AxisSet axis = axis_set(arguments.inputs[0], {arguments.integer("axis", -1)});
    return std::make_shared<LaneMap>(arguments.inputs, axis, rule);
  };
}

// Over `axis` and all that follow it. Finding the mean is one pass more.
OpCatalog::mapped_type norm(bool centred) {
  return [=](OpArguments& arguments) {
    arguments.require_inputs(1, 3);
    const int first = box_axis(arguments.inputs[0], arguments.integer("axis", -1));
    const double epsilon = arguments.number("epsilon", 1e-5);
    std::vector statistics{Statistic::kMeanSquare};
    if (centred) statistics.push_back(Statistic::kMean);
    const LaneRule rule{[=](const Lane& x) -> Lane {
                          const Lane y = x - (centred ? x.mean() : 0);
                          return y / std::sqrt(y.square().mean() + epsilon);
                        },
                        {.all = std::ssize(statistics) + 1, .reductions = std::ssize(statistics)},
                        statistics,
                        [=](std::span<const double> x) {
                          const double mean = centred ? x[2] : 0;
                          return (x[0] - mean) / std::sqrt(x[1] - mean * mean + epsilon);
                        },
                        {1},
                        OpKind::kNorm,
                        !centred};
    return std::make_shared<LaneMap>(arguments.inputs, ~AxisSet() << first, rule);
  };
}

}  // namespace

std::optional<RowScaling> row_scaling_of(const Operator& rule) {
  const auto* const map = dynamic_cast<const LaneMap*>(&rule);
  return map != nullptr ? map->row_scaling() : std::nullopt;
}

void add_lane_map_ops(OpCatalog& catalog) {
  catalog["softmax"] =
      along_one_axis({[](const Lane& x) -> Lane { return log_softmax(x).exp(); },
                      kSoftmaxSteps,
                      {Statistic::kLogSumExp},
                      [](std::span<const double> x) { return std::exp(x[0] - x[1]); },
                      {1, 0, 1},
                      OpKind::kSoftmax});
  catalog["log_softmax"] = along_one_axis(
      {log_softmax, kSoftmaxSteps, {Statistic::kLogSumExp}, [](std::span<const double> x) {
         return x[0] - x[1];
       }});
  catalog["cumsum"] = along_one_axis({running_sum, kOneStep});
  catalog["layer_norm"] = norm(true);
  catalog["rms_norm"] = norm(false);
}

}  // namespace tilesim
