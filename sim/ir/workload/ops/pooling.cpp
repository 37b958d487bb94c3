#include <algorithm>
#include <cmath>

#include "sim/ir/workload/ops/window.h"

namespace tilesim {
namespace {

class Pool final : public Operator {
 public:
  enum class Kind : std::uint8_t { kMax, kMean, kMeanWithPadding };

  Pool(Shape result, const Shape& image, const Window& window, Kind kind)
      : Operator(std::move(result)), image_(whole_box(image)), window_(window), kind_(kind) {
    require_countable(whole_box(result_shape()).elements(), window.taps());
    traits_.makes_image = true;
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    window_.for_each_touched(box, image_, [&](const Box& part) {
      needs.push_back({0, part, Follows::kRows, Follows::kColumns});
    });
  }

  std::optional<Subsampling> subsampling(Thinning most) const override {
    const auto thinned = std::make_shared<Pool>(*this);
    return thinned->window_.thin_out(most, thinned);
  }

  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = box.elements().count() * window_.taps()};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) { result[index] = pool(index, operands); });
  }

 private:
  double pool(const Index& index, const Operands& operands) const {
    const std::int64_t top = window_.down.position(index[kRowAxis], 0);
    const std::int64_t left = window_.across.position(index[kColumnAxis], 0);
    double sum = 0;
    double most = -HUGE_VAL;
    std::int64_t count = 0;
    window_.covered(box_at(index), image_).for_each_index([&](const Index& source) {
      if ((source[kRowAxis] - top) % window_.down.dilation != 0) return;
      if ((source[kColumnAxis] - left) % window_.across.dilation != 0) return;
      const double value = operands.at(0, window_.located(source));
      sum += value;
      most = std::max(most, value);
      ++count;
    });
    if (count == 0) return 0;
    if (kind_ == Kind::kMeanWithPadding) {
      count = padded_taps(window_.down, top, image_.rows()) *
              padded_taps(window_.across, left, image_.columns());
    }
    return kind_ == Kind::kMax ? most : sum / static_cast<double>(count);
  }

  // In `ceil_mode` the last window may reach beyond the padding.
  static std::int64_t padded_taps(const Slide& slide, std::int64_t first, std::int64_t size) {
    return std::min(slide.kernel, ceil_div(size + slide.after - first, slide.dilation));
  }

  Box image_;
  Window window_;
  Kind kind_;
};

OperatorPtr make_pool(OpArguments& arguments, Pool::Kind kind) {
  arguments.require_inputs(1, 1);
  const Shape& image = arguments.inputs[0];
  require_image(image);
  const Shape kernel = pair_attribute(arguments, "kernel", 1);
  const Window window(arguments, kernel, kernel);
  const bool ceil_mode = arguments.flag("ceil_mode");
  Shape result{image[0], image[1], window.down.places(image[2], ceil_mode),
               window.across.places(image[3], ceil_mode)};
  return std::make_shared<Pool>(std::move(result), image, window, kind);
}

// How far from its centre a pixel blends the input's pixels, if it does not take the nearest.
struct ResizeFilter {
  int radius = 0;          // 1 is linear, and 2 cubic
  bool antialias = false;  // the radius grows as the image shrinks
};

class Resize final : public Operator {
 public:
  Resize(const Shape& image, const Shape& size, ResizeFilter filter)
      : Operator({image[0], image[1], size[0], size[1]}),
        image_(whole_box(image)),
        whole_(whole_box(result_shape())),
        filter_(filter) {
    traits_.makes_image = true;
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    needs.push_back({0, sources_of(box), Follows::kRows, Follows::kColumns});
  }

  Work work(const Box& box, Range /*k*/) const override {
    const auto taps = [&](int axis) { return std::llround(std::ceil(2 * radius(axis))); };
    return {.vector_ops = box.elements().count() *
                          (filter_.radius > 0 ? taps(kRowAxis) * taps(kColumnAxis) : 1)};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      sources_of(box_at(index)).for_each_index([&](const Index& source) {
        const auto weight = [&](int axis) {
          return (1 - std::abs(centre(axis, index[axis]) - source[axis]) / radius(axis)) /
                 radius(axis);
        };
        result[index] += weight(kRowAxis) * weight(kColumnAxis) * operands.at(0, source);
      });
    });
  }

 private:
  double centre(int axis, std::int64_t place) const {
    const std::int64_t from = image_[axis].size;
    const std::int64_t to = whole_[axis].size;
    const std::int64_t nearest = place * from / to;
    return filter_.radius > 0 ? std::clamp((place + 0.5) * from / to - 0.5, 0.0, from - 1.0)
                              : nearest;
  }

  double radius(int axis) const {
    if (filter_.radius == 0) return 1;
    const double shrinks_by = static_cast<double>(image_[axis].size) / whole_[axis].size;
    return filter_.radius * (filter_.antialias ? std::max(shrinks_by, 1.0) : 1);
  }

  Box sources_of(Box box) const {
    for (const int axis : {kRowAxis, kColumnAxis}) {
      const double first = std::floor(centre(axis, box[axis].begin) - radius(axis)) + 1;
      const double end = std::ceil(centre(axis, box[axis].end() - 1) + radius(axis));
      box[axis] = Range::between(std::max(first, 0.0), std::min<double>(end, image_[axis].size));
    }
    return box;
  }

  Box image_;
  Box whole_;
  ResizeFilter filter_;
};

}  // namespace

void add_pooling_ops(OpCatalog& catalog) {
  catalog["max_pool"] = [](OpArguments& arguments) {
    return make_pool(arguments, Pool::Kind::kMax);
  };
  catalog["avg_pool"] = [](OpArguments& arguments) {
    const bool with_padding = arguments.flag("count_padding");
    return make_pool(arguments, with_padding ? Pool::Kind::kMeanWithPadding : Pool::Kind::kMean);
  };
  catalog["resize"] = [](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    require_image(arguments.inputs[0]);
    const Shape size = pair_attribute(arguments, "size", 1);
    const ResizeFilter filter{
        std::max(arguments.flag("linear") ? 1 : 0, arguments.flag("cubic") ? 2 : 0),
        arguments.flag("antialias")};
    return std::make_shared<Resize>(arguments.inputs[0], size, filter);
  };
}

}  // namespace tilesim
