#include <Eigen/Core>
#include <bitset>
#include <cmath>
#include <numeric>

#include "sim/base/error.h"
#include "sim/workload/ops/window.h"

namespace tilesim {
namespace {

// The values along the reduced axes, for one index of the others.
using Lane = Eigen::ArrayXd;
using AxisSet = std::bitset<kMaxRank>;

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

Need lanes_need(const Box& box, const AxisSet& reduced) {
  return {0, box, reduced[kRowAxis] ? Follows::kNeither : Follows::kRows,
          reduced[kColumnAxis] ? Follows::kNeither : Follows::kColumns};
}

// Makes one value of each lane.
class Reduce final : public Operator {
 public:
  using Fold = double (*)(const Lane&);

  Reduce(const Shape& input, const AxisSet& reduced, bool keep_axes, Fold fold)
      : Operator(shape_after(input, reduced, keep_axes)),
        input_(whole_box(input)),
        reduced_(reduced),
        keep_axes_(keep_axes),
        fold_(fold) {}

  // A global pool, whose planes have one element each.
  bool makes_image() const override {
    return result_shape().size() == 4 && keep_axes_ && reduced_[kRowAxis] && reduced_[kColumnAxis];
  }

  bool copies_ranges() const override { return true; }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    needs.push_back(lanes_need(sources_of(box), reduced_));
  }

  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = sources_of(box).elements().count()};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      result[index] = fold_(read_lane(operands, sources_of(box_at(index))));
    });
  }

 private:
  static Shape shape_after(const Shape& input, const AxisSet& reduced, bool keep_axes) {
    Shape result;
    for (int axis = 0; axis < std::ssize(input); ++axis) {
      const bool is_reduced = reduced[box_axis(input, axis)];
      if (keep_axes || !is_reduced) result.push_back(is_reduced ? 1 : input[axis]);
    }
    return result;
  }

  Box sources_of(const Box& box) const {
    if (keep_axes_) return with_whole_axes(box, reduced_, input_);
    Box source = input_;
    for (int axis = kColumnAxis, kept = kColumnAxis; axis >= 0; --axis) {
      if (!reduced_[axis]) source[axis] = box[kept--];
    }
    return source;
  }

  Box input_;
  AxisSet reduced_;
  bool keep_axes_;
  Fold fold_;
};

// Makes a lane of each lane, and then applies a scale and a bias where it has those operands.
class LaneMap final : public Operator {
 public:
  using Transform = std::function<Lane(const Lane&)>;

  LaneMap(const std::vector<Shape>& inputs, const AxisSet& reduced, int passes, Transform transform)
      : Operator(inputs[0]), reduced_(reduced), passes_(passes), transform_(std::move(transform)) {
    for (const Shape& shape : inputs) {
      if (broadcast(inputs[0], shape) != inputs[0]) {
        refuse("the scale or bias {} does not fit the input {}", shape_text(shape),
               shape_text(inputs[0]));
      }
      operands_.push_back(whole_box(shape));
    }
  }

  bool copies_ranges() const override { return true; }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    needs.push_back(lanes_need(lanes_of(box), reduced_));
    for (int operand = 1; operand < std::ssize(operands_); ++operand)
      needs.push_back({operand, broadcast_box(box, operands_[operand])});
  }

  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = lanes_of(box).elements().count() * passes_};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    with_whole_axes(result.box(), reduced_, Box{}).for_each_index([&](const Index& start) {
      const Box lane = lanes_of(box_at(start));
      const Lane values = transform_(read_lane(operands, lane));
      const double* value = values.data();
      lane.for_each_index([&](const Index& index) {
        if (result.box().contains(index)) result[index] = scaled(*value, index, operands);
        ++value;
      });
    });
  }

 private:
  Box lanes_of(const Box& box) const { return with_whole_axes(box, reduced_, operands_[0]); }

  double scaled(double value, const Index& index, const Operands& operands) const {
    if (operands_.size() > 1) value *= operands.at(1, broadcast_index(index, operands_[1]));
    if (operands_.size() > 2) value += operands.at(2, broadcast_index(index, operands_[2]));
    return value;
  }

  AxisSet reduced_;
  int passes_;
  Transform transform_;
  std::vector<Box> operands_;
};

AxisSet axis_set(const Shape& shape, const std::vector<std::int64_t>& axes) {
  AxisSet set;
  for (const std::int64_t axis : axes) set.set(box_axis(shape, axis));
  return set;
}

double place_of_largest(const Lane& x) { return std::max_element(x.begin(), x.end()) - x.begin(); }
double lane_mean(const Lane& x) { return x.mean(); }

void add_folds(OpCatalog& catalog) {
  const std::map<std::string, Reduce::Fold> folds{
      {"argmax", place_of_largest},
      {"argmin", [](const Lane& x) { return place_of_largest(-x); }},
      {"reduce_l2", [](const Lane& x) { return std::sqrt(x.square().sum()); }},
      {"reduce_max", [](const Lane& x) { return x.maxCoeff(); }},
      {"reduce_mean", lane_mean},
      {"reduce_min", [](const Lane& x) { return x.minCoeff(); }},
      {"reduce_prod", [](const Lane& x) { return x.prod(); }},
      {"reduce_sum", [](const Lane& x) { return x.sum(); }},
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
    return std::make_shared<Reduce>(image, axis_set(image, {2, 3}), true, lane_mean);
  };
}

Lane log_softmax(const Lane& x) {
  const Lane shifted = x - x.maxCoeff();
  return shifted - std::log(shifted.exp().sum());
}

Lane running_sum(Lane x) {
  std::partial_sum(x.begin(), x.end(), x.begin());
  return x;
}

OpCatalog::mapped_type along_one_axis(int passes, const LaneMap::Transform& transform) {
  return [=](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    const AxisSet axis = axis_set(arguments.inputs[0], {arguments.integer("axis", -1)});
    return std::make_shared<LaneMap>(arguments.inputs, axis, passes, transform);
  };
}

// Over `axis` and all that follow it. Finding the mean is one pass more.
OpCatalog::mapped_type norm(bool centred) {
  return [=](OpArguments& arguments) {
    arguments.require_inputs(1, 3);
    const int first = box_axis(arguments.inputs[0], arguments.integer("axis", -1));
    const double epsilon = arguments.number("epsilon", 1e-5);
    return std::make_shared<LaneMap>(arguments.inputs, ~AxisSet() << first, centred ? 3 : 2,
                                     [=](const Lane& x) -> Lane {
                                       const Lane y = x - (centred ? x.mean() : 0);
                                       return y / std::sqrt(y.square().mean() + epsilon);
                                     });
  };
}

}  // namespace

void add_reduction_ops(OpCatalog& catalog) {
  add_folds(catalog);
  catalog["softmax"] =
      along_one_axis(3, [](const Lane& x) -> Lane { return log_softmax(x).exp(); });
  catalog["log_softmax"] = along_one_axis(3, log_softmax);
  catalog["cumsum"] = along_one_axis(1, running_sum);
  catalog["layer_norm"] = norm(true);
  catalog["rms_norm"] = norm(false);
}

}  // namespace tilesim
