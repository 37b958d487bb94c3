#include <Eigen/Core>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/workload/ops/window.h"

namespace tilesim {
namespace {

// What a convolution and its transpose share: groups of channels, and a bias.
class GroupedFilter : public Operator {
 public:
  bool makes_image() const override { return true; }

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
    return {{rows, width, k.size},
            std::int64_t{groups.size} * box[kImageBatchAxis].size,
            rows * box.planes() * k.size,
            adds_bias(k) ? box.elements().count() : 0};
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

// An implicit matmul of [pixels, k] by [k, output channels], where k runs over a group's input
// channels and, within each, over the window.
class Convolution final : public GroupedFilter {
 public:
  Convolution(Shape result, const Window& window, std::int64_t groups,
              const std::vector<Shape>& inputs)
      : GroupedFilter(std::move(result), window, groups, inputs) {}

  std::int64_t reduction() const override { return group_inputs_ * window_.taps(); }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    need_image(window_.covered(box, image_), channels_of(k), needs);
    needs.push_back({1, filters_of(box[kImageChannelAxis], k)});
    need_bias(box, k, needs);
  }

  Work work(const Box& box, Range k) const override {
    return work_of(box, k, box.rows() * box.columns());
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    const Range groups = groups_of(result.box());
    for (std::int64_t group = groups.begin; group < groups.end(); ++group)
      evaluate_group(group, k, operands, result);
    add_bias(k, operands, result);
  }

 private:
  using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  Range channels_of(Range k) const {
    return Range::between(k.begin / window_.taps(), ceil_div(k.end(), window_.taps()));
  }

  Box filters_of(Range outputs, Range k) const {
    Box box = filters_;
    box[kImageBatchAxis] = outputs;
    box[kImageChannelAxis] = channels_of(k);
    return box;
  }

  // A line at a time, so that the unrolled windows stay small.
  void evaluate_group(std::int64_t group, Range k, const Operands& operands, Block& result) const {
    const Box& box = result.box();
    const Range outputs = outputs_of(box, group);
    const Block filters = operands.crop(1, filters_of(outputs, k));
    const auto weights = Eigen::Map<const RowMatrix>(filters.values().data(), outputs.size,
                                                     channels_of(k).size * window_.taps());
    Box lines = box;
    lines[kImageChannelAxis] = {outputs.begin, 1};
    lines[kColumnAxis].size = 1;
    lines.for_each_index([&](const Index& line) {
      Eigen::Map<RowMatrix, 0, Eigen::OuterStride<>>(&result[line], outputs.size, box.columns(),
                                                     box.rows() * box.columns()) +=
          weights.middleCols(k.begin % window_.taps(), k.size) *
          unroll(group, k, line, box.columns(), operands);
    });
  }

  RowMatrix unroll(std::int64_t group, Range k, const Index& line, std::int64_t pixels,
                   const Operands& operands) const {
    RowMatrix windows = RowMatrix::Zero(k.size, pixels);
    Index source = line;
    for (std::int64_t term = k.begin; term < k.end(); ++term) {
      const std::int64_t tap = term % window_.taps();
      const std::int64_t y = window_.down.position(line[kRowAxis], tap / window_.across.kernel);
      if (y < 0 || y >= image_.rows()) continue;
      source[kImageChannelAxis] = group * group_inputs_ + term / window_.taps();
      source[kRowAxis] = y;
      for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
        const std::int64_t x =
            window_.across.position(line[kColumnAxis] + pixel, tap % window_.across.kernel);
        if (x < 0 || x >= image_.columns()) continue;
        source[kColumnAxis] = x;
        windows(term - k.begin, pixel) = operands.at(0, source);
      }
    }
    return windows;
  }
};

// Each input pixel adds a window to the result. Each tap is a product of the pixels that it brings
// into the box, and k runs over a group's input channels.
class TransposedConvolution final : public GroupedFilter {
 public:
  TransposedConvolution(Shape result, const Window& window, std::int64_t groups,
                        const std::vector<Shape>& inputs)
      : GroupedFilter(std::move(result), window, groups, inputs) {
    require_countable(image_.elements(), group_outputs_ * window_.taps());
  }

  std::int64_t reduction() const override { return group_inputs_; }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    need_image(sources_of(box), k, needs);
    const Range groups = groups_of(box);
    for (std::int64_t group = groups.begin; group < groups.end(); ++group) {
      Box filters = filters_;
      filters[kImageBatchAxis] = inputs_of(group, k);
      filters[kImageChannelAxis] = outputs_of(box, group);
      filters[kImageChannelAxis].begin -= group * group_outputs_;
      needs.push_back({1, filters});
    }
    need_bias(box, k, needs);
  }

  Work work(const Box& box, Range k) const override {
    const std::int64_t landings =
        landings_in(window_.down, box[kRowAxis], image_.rows(), result_shape()[2]) *
        landings_in(window_.across, box[kColumnAxis], image_.columns(), result_shape()[3]);
    Work work = work_of(box, k, landings);
    const std::int64_t taps = std::min(window_.taps(), landings);
    work.product.m = ceil_div(landings, window_.taps());
    work.products *= taps;
    return work;
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      const std::int64_t group = index[kImageChannelAxis] / group_outputs_;
      Box sources = sources_of(box_at(index));
      sources[kImageChannelAxis] = inputs_of(group, k);
      sources.for_each_index([&](const Index& source) {
        const std::int64_t y = index[kRowAxis] - window_.down.position(source[kRowAxis], 0);
        const std::int64_t x = index[kColumnAxis] - window_.across.position(source[kColumnAxis], 0);
        if (y % window_.down.dilation != 0 || x % window_.across.dilation != 0) return;
        Index tap{};
        tap[kImageBatchAxis] = source[kImageChannelAxis];
        tap[kImageChannelAxis] = index[kImageChannelAxis] % group_outputs_;
        tap[kRowAxis] = y / window_.down.dilation;
        tap[kColumnAxis] = x / window_.across.dilation;
        result[index] += operands.at(0, source) * operands.at(1, tap);
      });
    });
    add_bias(k, operands, result);
  }

 private:
  // How many of the `size` input places put a tap before `position`.
  static std::int64_t places_before(const Slide& slide, std::int64_t tap, std::int64_t position,
                                    std::int64_t size) {
    const std::int64_t distance = std::max<std::int64_t>(position - slide.position(0, tap), 0);
    return std::min(ceil_div(distance, slide.stride), size);
  }

  // The (input place, tap) pairs that land in `range`. Those that the padding crops count at the
  // edge, as PyTorch counts them.
  static std::int64_t landings_in(const Slide& slide, Range range, std::int64_t size,
                                  std::int64_t result_size) {
    std::int64_t count = 0;
    for (std::int64_t tap = 0; tap < slide.kernel; ++tap) {
      count += range.end() == result_size ? size : places_before(slide, tap, range.end(), size);
      count -= range.begin == 0 ? 0 : places_before(slide, tap, range.begin, size);
    }
    return count;
  }

  Box sources_of(Box box) const {
    for (const int axis : {kRowAxis, kColumnAxis}) {
      const Slide& slide = axis == kRowAxis ? window_.down : window_.across;
      const std::int64_t size = image_[axis].size;
      box[axis] = Range::between(places_before(slide, slide.kernel - 1, box[axis].begin, size),
                                 places_before(slide, 0, box[axis].end(), size));
    }
    return box;
  }
};

// Checks the operands, and returns `groups`.
std::int64_t checked_groups(OpArguments& arguments, std::string_view filter_form) {
  arguments.require_inputs(2, 3);
  const Shape& image = arguments.inputs[0];
  const Shape& filters = arguments.inputs[1];
  require_image(image);
  if (filters.size() != 4)
    refuse("its filters are {}, but must be {}", shape_text(filters), filter_form);
  const std::int64_t groups = arguments.integer("groups", 1);
  if (groups < 1 || image[1] % groups != 0 || filters[0] % groups != 0) {
    refuse("`groups` is {}, but must divide the channels of the input {} and of the filters {}",
           groups, shape_text(image), shape_text(filters));
  }
  if (filters[1] * filters[2] * filters[3] > limits::kExtent)
    refuse("a filter has more than the limit of {} weights", with_commas(limits::kExtent));
  return groups;
}

[[noreturn]] void refuse_filters(const OpArguments& arguments, std::string_view form) {
  refuse("the filters {} don't fit the input {}: they must be {}", shape_text(arguments.inputs[1]),
         shape_text(arguments.inputs[0]), form);
}

OperatorPtr make_convolution(OpArguments& arguments) {
  constexpr std::string_view kForm = "[output channels, input channels / groups, height, width]";
  const std::int64_t groups = checked_groups(arguments, kForm);
  const Shape& image = arguments.inputs[0];
  const Shape& filters = arguments.inputs[1];
  if (filters[1] * groups != image[1]) refuse_filters(arguments, kForm);
  const Window window(arguments, {filters[2], filters[3]});
  Shape result{image[0], filters[0], window.down.places(image[2]), window.across.places(image[3])};
  return std::make_shared<Convolution>(std::move(result), window, groups, arguments.inputs);
}

OperatorPtr make_transposed_convolution(OpArguments& arguments) {
  constexpr std::string_view kForm = "[input channels, output channels / groups, height, width]";
  const std::int64_t groups = checked_groups(arguments, kForm);
  const Shape& image = arguments.inputs[0];
  const Shape& filters = arguments.inputs[1];
  if (filters[0] != image[1]) refuse_filters(arguments, kForm);
  const Window window(arguments, {filters[2], filters[3]});
  const Shape extra = pair_attribute(arguments, "output_padding", 0, {0, 0});
  const auto reach = [](const Slide& slide, std::int64_t size) {
    return slide.position(size - 1, slide.kernel - 1) + 1 - slide.after;
  };
  Shape result{image[0], filters[1] * groups, reach(window.down, image[2]) + extra[0],
               reach(window.across, image[3]) + extra[1]};
  return std::make_shared<TransposedConvolution>(std::move(result), window, groups,
                                                 arguments.inputs);
}

}  // namespace

void add_convolution_ops(OpCatalog& catalog) {
  catalog["conv"] = make_convolution;
  catalog["conv_transpose"] = make_transposed_convolution;
}

}  // namespace tilesim
