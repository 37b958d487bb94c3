#include <algorithm>
#include <span>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/rearrangement.h"

namespace tilesim {
namespace {

// Past this many boxes, a copy reads the gaps between runs too.
constexpr std::int64_t kMostReshapeBoxes = 1024;

class Reshape final : public Rearrangement {
 public:
  Reshape(Shape result, const Shape& input)
      : Rearrangement(std::move(result)), from_(whole_box(input)), to_(whole_box(result_shape())) {
    traits_.kind = OpKind::kReshape;
    std::int64_t from_size = 1;
    std::int64_t to_size = 1;
    for (int from = 0, to = 0; from < kMaxRank || to < kMaxRank;) {
      const bool takes_from = from < kMaxRank && from_size <= to_size;
      const int axis = takes_from ? from++ : to++;
      const std::int64_t size = (takes_from ? from_ : to_)[axis].size;
      if (size == 1) continue;
      if (from_size == to_size) groups_.emplace_back();
      (takes_from ? groups_.back().from : groups_.back().to).push_back(axis);
      (takes_from ? from_size : to_size) *= size;
    }
  }

  // Axes can always be split, and can be merged where one steps over the whole of the next.
  std::optional<View> alias(const View& operand) const override {
    View view = operand;
    view.stride = {};
    for (const AxisGroup& group : groups_) {
      for (std::size_t inner = 1; inner < group.from.size(); ++inner) {
        const int axis = group.from[inner];
        if (operand.stride[group.from[inner - 1]] != operand.stride[axis] * from_[axis].size)
          return std::nullopt;
      }
      std::int64_t stride = operand.stride[group.from.back()];
      for (auto axis = group.to.rbegin(); axis != group.to.rend(); ++axis) {
        view.stride[*axis] = stride;
        stride *= to_[*axis].size;
      }
    }
    return view;
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    std::vector<Box> boxes{from_};
    for (const AxisGroup& group : groups_) {
      std::vector<Box> refined;
      for (const auto& [first, end] : runs_of(box, group, kMostReshapeBoxes / std::ssize(boxes))) {
        for (const Box& part : boxes) cover(group.from, first, end, part, refined);
      }
      boxes = std::move(refined);
    }
    for (const Box& part : boxes) needs.push_back({0, part});
  }

 private:
  // Neighbouring axes of the operand and of the result that hold the same elements.
  struct AxisGroup {
    std::vector<int> from;
    std::vector<int> to;
  };
  using Run = std::pair<std::int64_t, std::int64_t>;

  std::int64_t place_in(const AxisGroup& group, const Index& index) const {
    std::int64_t place = 0;
    for (const int axis : group.to) place = place * to_[axis].size + index[axis];
    return place;
  }

  // The stretches of a group's elements, in row-major order, that `box` holds.
  std::vector<Run> runs_of(const Box& box, const AxisGroup& group, std::int64_t most) const {
    Box starts;
    std::int64_t length = 1;
    bool unbroken = true;
    Index last{};
    for (auto axis = group.to.rbegin(); axis != group.to.rend(); ++axis) {
      starts[*axis] = unbroken ? Range{box[*axis].begin, 1} : box[*axis];
      if (unbroken) length *= box[*axis].size;
      unbroken = unbroken && box[*axis] == to_[*axis];
      last[*axis] = box[*axis].end() - 1;
    }
    if (starts.elements().count() > most)
      return {{place_in(group, box.origin()), place_in(group, last) + 1}};
    std::vector<Run> runs;
    starts.for_each_index([&](const Index& start) {
      runs.emplace_back(place_in(group, start), place_in(group, start) + length);
    });
    return runs;
  }

  // Cuts a stretch of `axes` into boxes: a ragged head, whole lines and a ragged tail.
  void cover(std::span<const int> axes, std::int64_t first, std::int64_t end, Box box,
             std::vector<Box>& boxes) const {
    if (first == end) return;
    std::int64_t line = 1;
    for (const int axis : axes.subspan(1)) line *= from_[axis].size;
    const std::int64_t head_end = std::min(round_up(first, line), end);
    const std::int64_t tail = std::max(end - end % line, head_end);
    const auto cover_part_of_line = [&](std::int64_t from, std::int64_t to) {
      box[axes[0]] = Range::between(from / line, from / line + 1);
      cover(axes.subspan(1), from % line, from % line + to - from, box, boxes);
    };
    cover_part_of_line(first, head_end);
    box[axes[0]] = Range::between(head_end / line, tail / line);
    if (tail > head_end) boxes.push_back(box);
    cover_part_of_line(tail, end);
  }

  double element(const Index& index, const Operands& operands) const override {
    Index source{};
    for (const AxisGroup& group : groups_) {
      std::int64_t place = place_in(group, index);
      for (auto axis = group.from.rbegin(); axis != group.from.rend(); ++axis) {
        source[*axis] = static_cast<std::int32_t>(place % from_[*axis].size);
        place /= from_[*axis].size;
      }
    }
    return operands.at(0, source);
  }

  Box from_;
  Box to_;
  std::vector<AxisGroup> groups_;
};

OperatorPtr make_reshape(OpArguments& arguments) {
  arguments.require_inputs(1, 1);
  const Shape& input = arguments.inputs[0];
  const Shape stated = arguments.required_integers("shape", "the shape of its result");
  Shape shape = stated;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  require_usable(shape);
  const std::int64_t elements = whole_box(input).elements().count();
  const std::int64_t given = whole_box(shape).elements().count();
  if (open == shape.end() ? given != elements : elements % given != 0) {
    refuse("cannot reshape {} to {}: they must have equally many elements", shape_text(input),
           shape_text(stated));
  }
  if (open != shape.end()) *open = elements / given;
  return std::make_shared<Reshape>(shape, input);
}

}  // namespace

void add_reshape_op(OpCatalog& catalog) { catalog["reshape"] = make_reshape; }

}  // namespace tilesim
