#include <algorithm>
#include <cmath>

#include "sim/base/limits.h"
#include "sim/onnx/translate/translations.h"

namespace tilesim {
namespace {

// A signal, [batch, channels, length], runs as an image of one line.
ValuePtr as_image(GraphBuilder& graph, const ValuePtr& value, const std::string& type) {
  if (value->rank() == 4) return value;
  if (value->rank() != 3) throw UnknownOp(fmt::format("{} on {} axes", type, value->rank()));
  return graph.reshape(value, {value->shape[0], value->shape[1], 1, value->shape[2]});
}

ValuePtr with_rank_of_input(GraphBuilder& graph, const ValuePtr& image, const OnnxNode& node) {
  if (node.input(0)->rank() == 4) return image;
  return graph.restore_shape(image, {image->shape[0], image->shape[1], image->shape[3]});
}

// A list with a number for each spatial axis, as [height, width].
Shape spatial_pair(const OnnxNode& node, const std::string& name, std::int64_t neutral) {
  Shape pair = node.integers(name).value_or(Shape{neutral, neutral});
  if (pair.size() == 1) pair.insert(pair.begin(), neutral);
  if (pair.size() != 2 || std::ranges::min(pair) < neutral ||
      std::ranges::max(pair) > limits::kExtent)
    refuse("its `{}`, {}, do not fit its input", name, shape_text(pair));
  return pair;
}

// [top, left, bottom, right]
Shape padding_of(const OnnxNode& node, const Shape& image, const Shape& kernel, bool transposed) {
  const std::string mode = node.text("auto_pad");
  const bool sized = transposed && node.attribute("output_shape") != nullptr;
  Shape pads = node.integers("pads").value_or(Shape(4, 0));
  if (!sized && !mode.starts_with("SAME"))
    return pads.size() == 2 ? Shape{0, pads[0], 0, pads[1]} : pads;
  pads.resize(4);
  for (const int axis : {0, 1}) {
    const std::int64_t size = image[2 + axis];
    const std::int64_t stride = spatial_pair(node, "strides", 1)[axis];
    const std::int64_t span = (kernel[axis] - 1) * spatial_pair(node, "dilations", 1)[axis] + 1;
    const std::int64_t wanted = sized ? spatial_pair(node, "output_shape", 1)[axis] : size * stride;
    const std::int64_t total =
        transposed
            ? (size - 1) * stride + span + spatial_pair(node, "output_padding", 0)[axis] - wanted
            : std::max<std::int64_t>((ceil_div(size, stride) - 1) * stride + span - size, 0);
    pads[axis] = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    pads[2 + axis] = total - pads[axis];
  }
  return pads;
}

Attributes window_attributes(const OnnxNode& node, const Shape& image, const Shape& kernel,
                             bool transposed = false) {
  Attributes attributes{{"stride", as_numbers(spatial_pair(node, "strides", 1))},
                        {"padding", as_numbers(padding_of(node, image, kernel, transposed))}};
  if (const Shape dilation = spatial_pair(node, "dilations", 1); dilation != Shape{1, 1})
    attributes["dilation"] = as_numbers(dilation);
  return attributes;
}

Translation convolution_kind(bool transposed) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    const std::string theirs = transposed ? "ConvTranspose" : "Conv";
    ValueList inputs{as_image(graph, node.input(0), theirs),
                     as_image(graph, node.input(1), theirs)};
    if (node.optional_input(2)) inputs.push_back(node.input(2));
    const Shape kernel{inputs[1]->shape[2], inputs[1]->shape[3]};
    Attributes attributes = window_attributes(node, inputs[0]->shape, kernel, transposed);
    if (node.integer("group", 1) != 1)
      attributes["groups"] = as_numbers({node.integer("group", 1)});
    if (transposed)
      attributes["output_padding"] = as_numbers(spatial_pair(node, "output_padding", 0));
    return with_rank_of_input(
        graph, graph.apply(transposed ? "conv_transpose" : "conv", inputs, attributes), node);
  };
}

Translation pool_kind(const std::string& type) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    const ValuePtr image = as_image(graph, node.input(0), "pooling");
    const Shape kernel = spatial_pair(node, "kernel_shape", 1);
    Attributes attributes = window_attributes(node, image->shape, kernel);
    attributes["kernel"] = as_numbers(kernel);
    if (node.integer("ceil_mode", 0) != 0) attributes["ceil_mode"] = {1};
    if (node.integer("count_include_pad", 0) != 0) attributes["count_padding"] = {1};
    return with_rank_of_input(graph, graph.apply(type, {image}, attributes), node);
  };
}

Translation global_pool_kind(const std::string& type) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    const Shape& shape = node.input(0)->shape;
    if (type == "reduce_mean" && shape.size() == 4)
      return graph.apply("global_avg_pool", {node.input(0)});
    Shape axes = first_axes(shape.size());
    axes.erase(axes.begin(), axes.begin() + shape_axis(shape, 2));
    return graph.apply(type, {node.input(0)}, {{"axes", as_numbers(axes)}});
  };
}

Shape resized_shape(const OnnxNode& node) {
  Shape shape = node.input(0)->shape;
  const Shape axes = node.integers("axes").value_or(first_axes(shape.size()));
  const bool has_sizes = node.optional_input(3) && node.input(3)->elements() > 0;
  const ValuePtr& given = node.input(has_sizes ? 3 : node.inputs.size() > 2 ? 2 : 1);
  if (given->integers().size() != axes.size()) refuse("its sizes or scales do not fit its input");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    std::int64_t& size = shape[shape_axis(shape, axes[i])];
    // In single precision, as runtimes work it out.
    const double wanted =
        has_sizes ? (*given->data)[i] : static_cast<float>(size * (*given->data)[i]);
    if (!(wanted >= 1 && wanted <= limits::kExtent)) refuse("it resizes an axis to {}", wanted);
    size = static_cast<std::int64_t>(wanted);
  }
  return shape;
}

ValuePtr translate_resize(GraphBuilder& graph, const OnnxNode& node) {
  const Shape shape = resized_shape(node);
  if (shape == node.input(0)->shape) return node.input(0);
  const ValuePtr image = as_image(graph, node.input(0), "Resize");
  if (shape[0] != image->shape[0] || shape[1] != image->shape[1])
    throw UnknownOp("Resize of the batch or the channels");
  Attributes attributes{{"size", as_numbers({shape.size() == 4 ? shape[2] : 1, shape.back()})}};
  if (node.text("mode", "nearest") != "nearest") attributes["linear"] = {1};
  if (node.text("mode") == "cubic" && !image->is_constant)
    graph.note("cubic Resize is treated as linear");
  return with_rank_of_input(graph, graph.apply("resize", {image}, attributes), node);
}

Translation block_shuffle(bool to_space) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    const ValuePtr image = as_image(graph, node.input(0), "a block shuffle");
    const std::int64_t b = node.integer("blocksize", 0);
    if (b < 1 || b > kMostKnownValues) refuse("its `blocksize` is {}", b);
    const auto shuffle = [&](const Shape& split, const Shape& perm, const Shape& merged) {
      return graph.reshape(graph.transpose(graph.reshape(image, split), perm), merged);
    };
    const std::int64_t n = image->shape[0], c = image->shape[1];
    const std::int64_t h = image->shape[2], w = image->shape[3];
    if (!to_space)
      return shuffle({n, c, h / b, b, w / b, b}, {0, 3, 5, 1, 2, 4}, {n, b * b * c, h / b, w / b});
    const Shape merged{n, c / b / b, h * b, w * b};
    return node.text("mode") == "CRD"
               ? shuffle({n, merged[1], b, b, h, w}, {0, 1, 4, 2, 5, 3}, merged)
               : shuffle({n, b, b, merged[1], h, w}, {0, 3, 4, 1, 5, 2}, merged);
  };
}

}  // namespace

void add_image_translations(Translations& all) {
  all["Conv"] = convolution_kind(false);
  all["ConvTranspose"] = convolution_kind(true);
  all["MaxPool"] = pool_kind("max_pool");
  all["AveragePool"] = pool_kind("avg_pool");
  all["GlobalAveragePool"] = global_pool_kind("reduce_mean");
  all["GlobalMaxPool"] = global_pool_kind("reduce_max");
  all["Resize"] = all["Upsample"] = translate_resize;
  all["DepthToSpace"] = block_shuffle(true);
  all["SpaceToDepth"] = block_shuffle(false);
}

}  // namespace tilesim
