#include "sim/ir/workload/ops/grouped_filter.h"

namespace tilesim {
namespace {

constexpr int kDepthAxis = kRowAxis - 1;

// A volume, [batch, channels, depth, height, width], without its depth.
std::vector<Shape> as_planes(std::vector<Shape> inputs) {
  for (const int operand : {0, 1}) inputs[operand].erase(inputs[operand].begin() + 2);
  return inputs;
}

// A box of an image as one of a volume.
Box with_depth(Box box, Range depth) {
  box[kImageBatchAxis - 1] = box[kImageBatchAxis];
  box[kImageBatchAxis] = box[kImageChannelAxis];
  box[kImageChannelAxis] = depth;
  return box;
}

// An implicit matmul, as a `conv` is, whose window has a depth too. The result is an image whose
// lines are those of all planes in turn, so that it is tiled by channels and pixels.
class VolumeConvolution final : public GroupedFilter {
 public:
  VolumeConvolution(Shape result, const Window& window, const Slide& depth, std::int64_t groups,
                    const std::vector<Shape>& inputs)
      : GroupedFilter(std::move(result), window, groups, as_planes(inputs)),
        depth_(depth),
        input_planes_(inputs[0][2]),
        plane_lines_(window.down.places(inputs[0][3])) {
    traits_.reduction = group_inputs_ * taps();
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    const Range channels = Range::between(k.begin / taps(), ceil_div(k.end(), taps()));
    // The rest of one plane, whole planes, and the start of another.
    const Range lines = box[kRowAxis];
    const std::int64_t head_end =
        std::min<std::int64_t>(round_up(lines.begin, plane_lines_), lines.end());
    const std::int64_t tail = std::max(lines.end() - lines.end() % plane_lines_, head_end);
    need_lines(box, Range::between(lines.begin, head_end), channels, needs);
    need_lines(box, Range::between(head_end, tail), channels, needs);
    need_lines(box, Range::between(tail, lines.end()), channels, needs);
    Box filters = filters_;
    filters[kImageBatchAxis] = box[kImageChannelAxis];
    filters[kImageChannelAxis] = channels;
    needs.push_back({1, with_depth(filters, Range::between(0, depth_.kernel))});
    need_bias(box, k, needs);
  }

  Work work(const Box& box, Range k) const override {
    return work_of(box, k, box.rows() * box.columns());
  }

  std::optional<Subsampling> subsampling(Thinning most) const override {
    const auto thinned = std::make_shared<VolumeConvolution>(*this);
    return thinned->window_.thin_out(most, thinned, &thinned->depth_);
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      for (std::int64_t term = k.begin; term < k.end(); ++term)
        result[index] += product_at(index, term, operands);
    });
    add_bias(k, operands, result);
  }

 private:
  std::int64_t taps() const { return depth_.kernel * window_.taps(); }

  // `lines` lie in one plane, or are whole planes.
  void need_lines(Box box, Range lines, Range channels, std::vector<Need>& needs) const {
    if (lines.size == 0) return;
    const Range planes =
        Range::between(lines.begin / plane_lines_, ceil_div(lines.end(), plane_lines_));
    box[kRowAxis] =
        Range::between(lines.begin % plane_lines_, (lines.end() - 1) % plane_lines_ + 1);
    for (const AxisPart& depth : depth_.touched(planes, input_planes_)) {
      const std::size_t first = needs.size();
      window_.for_each_touched(box, image_,
                               [&](const Box& part) { need_image(part, channels, needs); });
      for (std::size_t i = first; i < needs.size(); ++i)
        needs[i].box = with_part(with_depth(needs[i].box, {}), kDepthAxis, depth);
    }
  }

  double product_at(const Index& index, std::int64_t term, const Operands& operands) const {
    const std::int64_t channel = term / taps();
    const std::int64_t z = term % taps() / window_.taps();
    const std::int64_t y = term % window_.taps() / window_.across.kernel;
    const std::int64_t x = term % window_.across.kernel;
    const std::int64_t plane = depth_.position(index[kRowAxis] / plane_lines_, z);
    const std::int64_t line = window_.down.position(index[kRowAxis] % plane_lines_, y);
    const std::int64_t pixel = window_.across.position(index[kColumnAxis], x);
    if (plane < 0 || plane >= input_planes_ || line < 0 || line >= image_.rows() || pixel < 0 ||
        pixel >= image_.columns())
      return 0;
    const auto at = [&](int operand, const std::array<std::int64_t, 5>& place) {
      Index source{};
      std::ranges::copy(place, source.end() - place.size());
      if (operand > 0) return operands.at(operand, source);
      depth_.locate(source, kDepthAxis);
      return operands.at(0, window_.located(source));
    };
    const std::int64_t group = index[kImageChannelAxis] / group_outputs_;
    return at(0, {index[kImageBatchAxis], group * group_inputs_ + channel, plane, line, pixel}) *
           at(1, {index[kImageChannelAxis], channel, z, y, x});
  }

  Slide depth_;
  std::int64_t input_planes_;
  std::int64_t plane_lines_;  // of the result
};

OperatorPtr make_volume_convolution(OpArguments& arguments) {
  constexpr std::string_view kForm =
      "[output channels, input channels / groups, depth, height, width]";
  const Shape& volume = arguments.inputs[0];
  if (volume.size() != 5) {
    refuse("its input is {}, but must be [batch, channels, depth, height, width]; reshape it",
           shape_text(volume));
  }
  const std::int64_t groups = checked_groups(arguments, kForm, 5);
  const Shape& filters = arguments.inputs[1];
  if (filters[1] * groups != volume[1]) refuse_filters(arguments, kForm);
  const Window window(arguments, {filters[3], filters[4]});
  const Shape padding = arguments.integers("depth_padding").value_or(Shape{0});
  if (padding.empty() || padding.size() > 2 || std::ranges::min(padding) < 0)
    refuse("`depth_padding` takes one number or [front, back], from 0 up");
  const Slide depth{filters[2], arguments.integer("depth_stride", 1),
                    arguments.integer("depth_dilation", 1), padding.front(), padding.back()};
  if (depth.stride < 1 || depth.dilation < 1)
    refuse("`depth_stride` and `depth_dilation` take a number from 1 up");
  Shape result{volume[0], filters[0], depth.places(volume[2]) * window.down.places(volume[3]),
               window.across.places(volume[4])};
  return std::make_shared<VolumeConvolution>(std::move(result), window, depth, groups,
                                             arguments.inputs);
}

}  // namespace

void add_volume_convolution_op(OpCatalog& catalog) { catalog["conv3d"] = make_volume_convolution; }

}  // namespace tilesim
