#include <Eigen/Core>

#include "sim/ir/workload/ops/grouped_filter.h"

namespace tilesim {
namespace {

// An implicit matmul of [pixels, k] by [k, output channels], where k runs over a group's input
// channels and, within each, over the window.
class Convolution final : public GroupedFilter {
 public:
  Convolution(Shape result, const Window& window, std::int64_t groups,
              const std::vector<Shape>& inputs)
      : GroupedFilter(std::move(result), window, groups, inputs) {
    traits_.periods[kRowAxis] = traits_.periods[kColumnAxis] = 0;
    traits_.reduction = group_inputs_ * window_.taps();
    traits_.reduction_grain = window_.taps();
  }

  std::optional<IndexMap> index_map(int operand) const override {
    if (group_inputs_ != image_[kImageChannelAxis].size) return std::nullopt;
    IndexMap map = broadcast_map(operand == 0 ? image_ : Box{});
    if (operand < 2) map[kImageChannelAxis] = kReductionLoop;
    if (operand > 0) map[operand == 1 ? kImageBatchAxis : kColumnAxis] = kImageChannelAxis;
    return map;
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    window_.for_each_touched(box, image_,
                             [&](const Box& part) { need_image(part, channels_of(k), needs); });
    needs.push_back({1, filters_of(box[kImageChannelAxis], k)});
    need_bias(box, k, needs);
  }

  Work work(const Box& box, Range k) const override {
    return work_of(box, k, box.rows() * box.columns());
  }

  std::optional<Subsampling> subsampling(Thinning most) const override {
    const auto thinned = std::make_shared<Convolution>(*this);
    return thinned->window_.thin_out(most, thinned);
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
        windows(term - k.begin, pixel) = operands.at(0, window_.located(source));
      }
    }
    return windows;
  }
};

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

}  // namespace

void add_convolution_op(OpCatalog& catalog) { catalog["conv"] = make_convolution; }

}  // namespace tilesim
