#pragma once

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/ir/workload/ops/window.h"

namespace tilesim {

// What a convolution and its transpose share: groups of channels, and a bias.
class GroupedFilter : public Operator {
 protected:
  GroupedFilter(Shape result, const Window& window, std::int64_t groups,
                const std::vector<Shape>& inputs)
      : Operator(std::move(result)),
        window_(window),
        image_(whole_box(inputs[0])),
        filters_(whole_box(inputs[1])),
        group_inputs_(inputs[0][1] / groups),
        group_outputs_(result_shape()[1] / groups),
        has_bias_(inputs.size() > 2) {
    traits_.makes_image = true;
    if (has_bias_ && inputs[2] != Shape{result_shape()[1]}) {
      refuse("the bias is {}, but must be [{}]: one value for each output channel",
             shape_text(inputs[2]), result_shape()[1]);
    }
  }

  Range groups_of(const Box& box) const {
    const Range channels = box[kImageChannelAxis];
    return Range::between(channels.begin / group_outputs_,
                          ceil_div(channels.end(), group_outputs_));
  }

  // The output channels of `box` that belong to one group.
  Range outputs_of(const Box& box, std::int64_t group) const {
    const Range channels = box[kImageChannelAxis];
    return Range::between(std::max<std::int64_t>(channels.begin, group * group_outputs_),
                          std::min<std::int64_t>(channels.end(), (group + 1) * group_outputs_));
  }

  Range inputs_of(std::int64_t group, Range within_group) const {
    return {static_cast<std::int32_t>(group * group_inputs_ + within_group.begin),
            within_group.size};
  }

  // `source` has the pixels to read. Whole groups lie side by side, and make one box.
  void need_image(Box source, Range within_group, std::vector<Need>& needs) const {
    if (source.empty()) return;
    const Range groups = groups_of(source);
    const std::int32_t joined = within_group.size == group_inputs_ ? groups.size : 1;
    for (std::int64_t group = groups.begin; group < groups.end(); group += joined) {
      source[kImageChannelAxis] =
          inputs_of(group, {within_group.begin, within_group.size * joined});
      needs.push_back({0, source, Follows::kRows, Follows::kColumns});
    }
  }

  void need_bias(const Box& box, Range k, std::vector<Need>& needs) const {
    if (!adds_bias(k)) return;
    needs.push_back({2, Box{}});
    needs.back().box[kColumnAxis] = box[kImageChannelAxis];
  }

  // Groups share no inputs, so each is a product of its own, as wide as the widest of them.
  Work work_of(const Box& box, Range k, std::int64_t rows) const {
    const Range groups = groups_of(box);
    const std::int64_t width =
        std::max(outputs_of(box, groups.begin).size, outputs_of(box, groups.begin + 1).size);
    return {.product = {rows, width, k.size},
            .products = std::int64_t{groups.size} * box[kImageBatchAxis].size,
            .macs = rows * box.planes() * k.size,
            .vector_ops = adds_bias(k) ? box.elements().count() : 0,
            .right_operands = groups.size,
            .taps = reduction() / group_inputs_};
  }

  void add_bias(Range k, const Operands& operands, Block& result) const {
    if (!adds_bias(k)) return;
    result.box().for_each_index([&](const Index& index) {
      Index channel{};
      channel[kColumnAxis] = index[kImageChannelAxis];
      result[index] += operands.at(2, channel);
    });
  }

  Window window_;
  Box image_;
  Box filters_;
  std::int64_t group_inputs_;
  std::int64_t group_outputs_;

 private:
  bool adds_bias(Range k) const { return has_bias_ && k.end() == reduction(); }

  bool has_bias_;
};

// Checks the operands, and returns `groups`.
inline std::int64_t checked_groups(OpArguments& arguments, std::string_view filter_form,
                                   std::size_t rank = 4) {
  arguments.require_inputs(2, 3);
  const Shape& image = arguments.inputs[0];
  const Shape& filters = arguments.inputs[1];
  if (rank == 4) require_image(image);
  if (filters.size() != rank)
    refuse("its filters are {}, but must be {}", shape_text(filters), filter_form);
  const std::int64_t groups = arguments.integer("groups", 1);
  if (groups < 1 || image[1] % groups != 0 || filters[0] % groups != 0) {
    refuse("`groups` is {}, but must divide the channels of the input {} and of the filters {}",
           groups, shape_text(image), shape_text(filters));
  }
  // A step may need a slice for each.
  if (groups > limits::kPiecesPerStep)
    refuse("`groups` is past the limit of {}; split the op", with_commas(limits::kPiecesPerStep));
  if (whole_box(filters).elements().count() / filters[0] > limits::kExtent)
    refuse("a filter has more than the limit of {} weights", with_commas(limits::kExtent));
  return groups;
}

[[noreturn]] inline void refuse_filters(const OpArguments& arguments, std::string_view form) {
  refuse("the filters {} don't fit the input {}: they must be {}", shape_text(arguments.inputs[1]),
         shape_text(arguments.inputs[0]), form);
}

}  // namespace tilesim
