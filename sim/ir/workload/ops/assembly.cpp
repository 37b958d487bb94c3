#include <algorithm>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/rearrangement.h"

namespace tilesim {
namespace {

// A concatenation or a padding: each operand lies at a place in the result, and a value fills the
// rest.
class Assembly final : public Rearrangement {
 public:
  Assembly(Shape result, std::vector<Box> places, int axis, std::optional<double> fill)
      : Rearrangement(std::move(result)), places_(std::move(places)), axis_(axis), fill_(fill) {
    if (fill_) return;
    for (const Box& place : places_) traits_.places.push_back(place.origin());
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    const int last = last_to_start_by(box[axis_].end() - 1);
    for (int operand = last_to_start_by(box[axis_].begin); operand <= last; ++operand) {
      Box part = box.intersection(places_[operand]);
      if (part.empty()) continue;
      for (int axis = 0; axis < kMaxRank; ++axis) part[axis].begin -= places_[operand][axis].begin;
      needs.push_back({operand, part, Follows::kRows, Follows::kColumns});
    }
  }

 private:
  // Or the first operand, if none has started.
  int last_to_start_by(std::int64_t position) const {
    const auto after =
        std::partition_point(places_.begin() + 1, places_.end(),
                             [&](const Box& place) { return place[axis_].begin <= position; });
    return static_cast<int>(after - places_.begin()) - 1;
  }

  double element(const Index& index, const Operands& operands) const override {
    const int operand = last_to_start_by(index[axis_]);
    if (!places_[operand].contains(index)) return fill_.value_or(0);
    Index source = index;
    for (int axis = 0; axis < kMaxRank; ++axis) source[axis] -= places_[operand][axis].begin;
    return operands.at(operand, source);
  }

  std::vector<Box> places_;
  int axis_;  // along which they follow each other
  std::optional<double> fill_;
};

OperatorPtr make_concat(OpArguments& arguments) {
  const Shape& first = arguments.inputs[0];
  const std::int64_t axis = arguments.integer("axis", -1);
  const std::size_t joined = shape_axis(first, axis);
  Shape result = first;
  result[joined] = 0;
  std::vector<Box> places;
  for (const Shape& shape : arguments.inputs) {
    Shape fitting = first;
    if (shape.size() == first.size()) fitting[joined] = shape[joined];
    if (shape != fitting) {
      refuse("cannot join {} and {} along axis {}: their other axes must be equal",
             shape_text(first), shape_text(shape), axis);
    }
    places.push_back(whole_box(shape));
    places.back()[box_axis(shape, axis)].begin = static_cast<std::int32_t>(result[joined]);
    result[joined] += shape[joined];
  }
  return std::make_shared<Assembly>(result, std::move(places), box_axis(first, axis), std::nullopt);
}

OperatorPtr make_pad(OpArguments& arguments) {
  arguments.require_inputs(1, 1);
  Shape result = arguments.inputs[0];
  const std::size_t rank = result.size();
  const Shape pads = arguments.integers("pads").value_or(Shape{});
  if (pads.size() != 2 * rank)
    refuse("it needs `pads`: {0} counts to add before the axes, then {0} to add after", rank);
  Box place = whole_box(result);
  for (int axis = 0; axis < std::ssize(result); ++axis) {
    place[box_axis(result, axis)].begin = static_cast<std::int32_t>(pads[axis]);
    result[axis] += pads[axis] + pads[rank + axis];
  }
  return std::make_shared<Assembly>(result, std::vector{place}, kColumnAxis,
                                    arguments.number("value", 0));
}

}  // namespace

void add_assembly_ops(OpCatalog& catalog) {
  catalog["concat"] = make_concat;
  catalog["pad"] = make_pad;
}

}  // namespace tilesim
