#include "sim/input/onnx/translate/attention_parts.h"

#include <cmath>

#include "sim/input/onnx/constant_masks.h"

namespace tilesim {
namespace {

// Exporters often state a causal mask, or a window, as a constant.
void absorb_constant_mask(AttentionOperands& operands) {
  const Shape scores{1, 1, operands.queries->shape[2], operands.keys->shape[2]};
  const GraphValue& mask = *operands.mask;
  std::optional<Attributes> band =
      mask.dtype.name == "bool" ? band_where(mask, true, scores) : band_of_addend(mask, scores);
  const std::int64_t own_key = scores[3] - scores[2];
  if (!band || operands.window > 0 || own_key < 0 || (*band)["upper"] != as_numbers({own_key}))
    return;
  if (band->contains("lower")) operands.window = own_key + 1 - std::llround(band->at("lower")[0]);
  operands.causal = true;
  operands.mask = nullptr;
}

}  // namespace

std::int64_t head_count(const OnnxNode& node, const std::string& name) {
  const std::int64_t heads = node.integer(name, 0);
  if (heads < 1 || heads > kMostKnownValues) refuse("it lacks `{}`; export the model again", name);
  return heads;
}

ValuePtr split_heads(GraphBuilder& graph, const ValuePtr& rows, std::int64_t heads) {
  const Shape& shape = rows->shape;
  if (shape.size() != 3 || heads < 1 || shape[2] % heads != 0)
    refuse("{} is not [batch, tokens, {} heads times their size]", shape_text(shape), heads);
  return graph.transpose(graph.reshape(rows, {shape[0], shape[1], heads, shape[2] / heads}),
                         kSwapHeadsAndTokens);
}

// The kernel that made `heads` writes them token by token, so this moves nothing.
ValuePtr merge_heads(GraphBuilder& graph, const ValuePtr& heads) {
  const Shape& shape = heads->shape;
  store_in_order(*heads, kSwapHeadsAndTokens);
  return graph.reshape(graph.transpose(heads, kSwapHeadsAndTokens),
                       {shape[0], shape[2], shape[1] * shape[3]});
}

ValuePtr after_past(GraphBuilder& graph, const ValuePtr& past, const ValuePtr& fresh) {
  if (!past || past->elements() == 0) return fresh;
  return graph.concatenate({past, graph.apply("copy", {fresh}, {}, past->dtype)}, 2);
}

ValuePtr attend(GraphBuilder& graph, const OnnxNode& node, AttentionOperands operands) {
  ValueList inputs{operands.queries, operands.keys, operands.values};
  for (const ValuePtr& input : inputs) {
    if (input->rank() != 4)
      refuse("{} is not [batch, heads, tokens, size]", shape_text(input->shape));
  }
  if (operands.mask) absorb_constant_mask(operands);
  if (operands.mask) inputs.push_back(operands.mask);
  Attributes attributes;
  if (operands.causal) attributes["causal"] = {1};
  if (operands.window > 0) attributes["window"] = as_numbers({operands.window});
  if (node.number("scale", 0) != 0) attributes["scale"] = {node.number("scale", 0)};
  if (node.number("softcap", 0) != 0) attributes["softcap"] = {1};
  return graph.apply("attention", inputs, attributes, operands.queries->dtype);
}

ValuePtr attention_scores(GraphBuilder& graph, const AttentionOperands& operands, bool normalized) {
  const Shape& queries = operands.queries->shape;
  const Shape& keys = operands.keys->shape;
  const ValuePtr grouped = graph.reshape(
      operands.queries, {queries[0], keys[1], queries[1] / keys[1] * queries[2], queries[3]});
  const ValuePtr scores =
      graph.apply("matmul", {grouped, operands.keys}, {{"transpose_b", {1}}}, grouped->dtype);
  return graph.reshape(normalized ? graph.apply("softmax", {scores}) : scores,
                       {queries[0], queries[1], queries[2], keys[2]});
}

ValuePtr rotate_heads(GraphBuilder& graph, const ValuePtr& heads, ValueList tables,
                      const ValuePtr& positions, std::int64_t pairs, bool interleaved) {
  const std::int64_t tokens = heads->shape[2];
  for (ValuePtr& table : tables) {
    if (positions && positions->rank() == 2) {
      table = graph.apply("embedding", {table, positions});
    } else if (table->rank() == 2) {
      table = graph.slice(table, 0, 0, tokens);
    }
    if (pairs > 0) table = graph.slice(table, -1, 0, pairs);
    const Shape& shape = table->shape;
    if (shape.size() == 3) table = graph.reshape(table, {shape[0], 1, shape[1], shape[2]});
  }
  return graph.apply("rope", {heads, tables[0], tables[1]},
                     interleaved ? Attributes{{"interleaved", {1}}} : Attributes{});
}

Translation rotary_embedding(std::size_t cosines, std::size_t positions) {
  return [=](GraphBuilder& graph, const OnnxNode& node) {
    const ValuePtr& input = node.input(0);
    const ValueList tables{node.input(cosines), node.input(cosines + 1)};
    const auto rotate = [&](const ValuePtr& heads) {
      return rotate_heads(graph, heads, tables, node.optional_input(positions),
                          node.integer("rotary_embedding_dim", 0) / 2,
                          node.integer("interleaved", 0) != 0);
    };
    if (input->rank() != 3) return rotate(node.input_of_rank(0, 4));
    const std::int64_t pairs = tables[0]->shape[shape_axis(tables[0]->shape, -1)];
    std::int64_t heads = node.integer("num_heads", 0);
    if (heads == 0 && pairs > 0) heads = input->shape[2] / (2 * pairs);
    return merge_heads(graph, rotate(split_heads(graph, input, heads)));
  };
}

}  // namespace tilesim
