#include "sim/base/limits.h"
#include "sim/ir/workload/ops/grouped_filter.h"

namespace tilesim {
namespace {

// Each input pixel adds a window to the result. Each tap is a product of the pixels that it brings
// into the box, and k runs over a group's input channels.
class TransposedConvolution final : public GroupedFilter {
 public:
  TransposedConvolution(Shape result, const Window& window, std::int64_t groups,
                        const std::vector<Shape>& inputs)
      : GroupedFilter(std::move(result), window, groups, inputs) {
    require_countable(image_.elements(), group_outputs_ * window_.taps());
    traits_.reduction = group_inputs_;
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    if (window_.reads_bounding_box()) {
      need_image(sources_of(box), k, needs);
    } else {
      const std::vector<AxisPart> columns = sources_by_tap(box, kColumnAxis);
      for (const AxisPart& lines : sources_by_tap(box, kRowAxis)) {
        for (const AxisPart& part : columns)
          need_image(with_part(with_part(box, kRowAxis, lines), kColumnAxis, part), k, needs);
      }
    }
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
    work.right_operands *= taps;
    return work;
  }

  // Its stride spreads the result, and skips none of the input.
  std::optional<Subsampling> subsampling(Thinning /*most*/) const override {
    const auto thinned = std::make_shared<TransposedConvolution>(*this);
    return thinned->window_.thin_out(Thinning::kGapsBetweenTaps, thinned);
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

  std::vector<AxisPart> sources_by_tap(const Box& box, int axis) const {
    const Slide& slide = axis == kRowAxis ? window_.down : window_.across;
    std::vector<AxisPart> parts;
    for (std::int64_t tap = 0; tap < slide.kernel; ++tap) {
      parts.push_back(
          {{},
           Range::between(places_before(slide, tap, box[axis].begin, image_[axis].size),
                          places_before(slide, tap, box[axis].end(), image_[axis].size))});
    }
    return joined(std::move(parts));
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

OperatorPtr make_transposed_convolution(OpArguments& arguments) {
  constexpr std::string_view kForm = "[input channels, output channels / groups, height, width]";
  const std::int64_t groups = checked_groups(arguments, kForm);
  const Shape& image = arguments.inputs[0];
  const Shape& filters = arguments.inputs[1];
  if (filters[0] != image[1]) refuse_filters(arguments, kForm);
  // A step's work is counted tap by tap.
  if (std::max(filters[2], filters[3]) > limits::kTransposedFilterSide) {
    refuse("its filters {} pass the limit of {} in height and width; check the order of their axes",
           shape_text(filters), with_commas(limits::kTransposedFilterSide));
  }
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

void add_transposed_convolution_op(OpCatalog& catalog) {
  catalog["conv_transpose"] = make_transposed_convolution;
}

}  // namespace tilesim
