#include "sim/onnx/translate/translations.h"

namespace tilesim {
namespace {

ValuePtr reduce(GraphBuilder& graph, const std::string& type, const OnnxNode& node,
                const ValuePtr& input) {
  Shape axes = node.integers("axes", 1).value_or(Shape{});
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) != 0) return input;
  if (axes.empty()) axes = first_axes(input->shape.size());
  return graph.apply(
      type, {input},
      {{"axes", as_numbers(axes)}, {"keepdims", as_numbers({node.integer("keepdims", 1)})}});
}

Translation place_of_extreme(const std::string& type) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    return graph.apply(type, {node.input(0)},
                       {{"axes", as_numbers({node.integer("axis", 0)})},
                        {"keepdims", as_numbers({node.integer("keepdims", 1)})}},
                       DType::named("int64"));
  };
}

// Before opset 13, a softmax covered `axis` and all that follow it.
Translation softmax_kind(const std::string& type) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    const ValuePtr& input = node.input(0);
    if (node.opset >= 13)
      return graph.apply(type, {input}, {{"axis", as_numbers({node.integer("axis", -1)})}});
    Shape merged = input->shape;
    const std::size_t axis = shape_axis(merged, node.integer("axis", 1));
    merged[axis] = product_of(merged, axis, merged.size());
    merged.resize(axis + 1);
    return graph.reshape(graph.apply(type, {graph.reshape(input, merged)}), input->shape);
  };
}

Translation norm_kind(const std::string& type) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    return graph.apply(type, node.given_inputs(),
                       {{"axis", as_numbers({node.integer("axis", -1)})},
                        {"epsilon", {node.number("epsilon", 1e-5)}}});
  };
}

// The input, with the scale and the bias shaped to broadcast along its axis 1.
ValueList with_channel_factors(GraphBuilder& graph, const ValuePtr& input, const OnnxNode& node) {
  Shape shape(input->shape.size() - shape_axis(input->shape, 1), 1);
  shape[0] = input->shape[1];
  return {input, graph.reshape(node.input(1), shape), graph.reshape(node.input(2), shape)};
}

ValuePtr normalize_channels(GraphBuilder& graph, const ValueList& inputs, const OnnxNode& node) {
  return graph.apply("layer_norm", inputs,
                     {{"axis", {2}}, {"epsilon", {node.number("epsilon", 1e-5)}}});
}

// Opset 18 has a scale for each group, and opset 21 one for each channel.
ValuePtr translate_group_norm(GraphBuilder& graph, const OnnxNode& node) {
  const ValuePtr& input = node.input(0);
  const std::int64_t groups = node.integer("num_groups", 1);
  const std::int64_t channels = input->shape[shape_axis(input->shape, 1)];
  if (groups < 1 || channels % groups != 0)
    refuse("{} channels make no {} groups", channels, groups);
  const std::int64_t pixels = product_of(input->shape, 2, input->shape.size());
  const Shape factors{groups, node.input(1)->elements() / groups, 1};
  const ValueList grouped{
      graph.reshape(input, {input->shape[0], groups, channels / groups, pixels}),
      graph.reshape(node.input(1), factors), graph.reshape(node.input(2), factors)};
  return graph.restore_shape(normalize_channels(graph, grouped, node), input->shape);
}

}  // namespace

void add_reduction_translations(Translations& all) {
  const std::map<std::string, std::string> folds{
      {"ReduceL2", "reduce_l2"},   {"ReduceMax", "reduce_max"},   {"ReduceMean", "reduce_mean"},
      {"ReduceMin", "reduce_min"}, {"ReduceProd", "reduce_prod"}, {"ReduceSum", "reduce_sum"}};
  for (const auto& [theirs, ours] : folds) {
    all[theirs] = [type = ours](GraphBuilder& graph, const OnnxNode& node) {
      return reduce(graph, type, node, node.input(0));
    };
  }
  const std::map<std::string, std::string> sums_of{{"ReduceL1", "abs"},
                                                   {"ReduceSumSquare", "square"}};
  for (const auto& [theirs, ours] : sums_of) {
    all[theirs] = [type = ours](GraphBuilder& graph, const OnnxNode& node) {
      return reduce(graph, "reduce_sum", node, graph.pointwise(type, {node.input(0)}));
    };
  }
  all["ReduceLogSumExp"] = [](GraphBuilder& graph, const OnnxNode& node) {
    const ValuePtr sum = reduce(graph, "reduce_sum", node, graph.pointwise("exp", {node.input(0)}));
    return graph.pointwise("log", {sum});
  };
  all["LpNormalization"] = [](GraphBuilder& graph, const OnnxNode& node) {
    const ValuePtr& input = node.input(0);
    const Attributes axes{{"axes", as_numbers({node.integer("axis", -1)})}};
    const ValuePtr norm = node.integer("p", 2) == 2
                              ? graph.apply("reduce_l2", {input}, axes)
                              : graph.apply("reduce_sum", {graph.pointwise("abs", {input})}, axes);
    return graph.pointwise("div", {input, norm});
  };
  all["ArgMax"] = place_of_extreme("argmax");
  all["ArgMin"] = place_of_extreme("argmin");
  all["Softmax"] = softmax_kind("softmax");
  all["LogSoftmax"] = softmax_kind("log_softmax");
  all["LayerNormalization"] = norm_kind("layer_norm");
  all["RMSNormalization"] = all["SimplifiedLayerNormalization"] = norm_kind("rms_norm");
  all["GroupNormalization"] = translate_group_norm;
  all["InstanceNormalization"] = [](GraphBuilder& graph, const OnnxNode& node) {
    return normalize_channels(graph, with_channel_factors(graph, node.input(0), node), node);
  };
  // At inference the mean and the variance are part of the scale and the bias.
  all["BatchNormalization"] = [](GraphBuilder& graph, const OnnxNode& node) {
    return graph.pointwise("batch_norm", with_channel_factors(graph, node.input(0), node));
  };
  all["CumSum"] = [](GraphBuilder& graph, const OnnxNode& node) {
    return graph.apply("cumsum", {node.input(0)},
                       {{"axis", as_numbers(node.input(1)->integers())}});
  };
}

}  // namespace tilesim
