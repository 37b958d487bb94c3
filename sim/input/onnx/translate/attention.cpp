#include <algorithm>

#include "sim/input/onnx/translate/attention_parts.h"

// The standard's Attention and RotaryEmbedding.
namespace tilesim {
namespace {

// A query sees so many keys before its own and so many after it, or all for -1. Our op has a window
// that ends at the query, and one that reaches as far each way.
void read_window(const OnnxNode& node, AttentionOperands& operands) {
  const std::int64_t keys = operands.keys->shape[2];
  const std::int64_t left = std::min(node.integer("left_window_size", -1), keys);
  const std::int64_t right = std::min(node.integer("right_window_size", -1), keys);
  operands.causal = node.integer("is_causal", 0) != 0 || right == 0;
  if (!operands.causal && left != right)
    throw UnknownOp("Attention whose `left_window_size` and `right_window_size` differ");
  operands.window = std::max<std::int64_t>(left + 1, 0);
}

AttentionOperands with_queries(GraphBuilder& graph, AttentionOperands operands, std::int64_t first,
                               std::int64_t end) {
  operands.queries = graph.slice(operands.queries, 2, first, end);
  if (const ValuePtr mask = operands.mask; mask && mask->rank() > 1 && mask->shape.rbegin()[1] > 1)
    operands.mask = graph.slice(mask, -2, first, end);
  return operands;
}

// ONNX lines the first query up with the key behind the `past` ones, where our op lines up the last
// query with the last key. Queries beyond that key see all, and run apart.
std::vector<AttentionOperands> align_mask(GraphBuilder& graph, AttentionOperands operands,
                                          std::int64_t past) {
  const std::int64_t queries = operands.queries->shape[2], keys = operands.keys->shape[2];
  const std::int64_t seen = past + queries;
  if (seen == keys || (!operands.causal && operands.window == 0)) return {operands};
  if (operands.window > 0 && (seen > keys || !operands.causal))
    throw UnknownOp("Attention with a window, whose last query is not at its last key");
  if (seen < keys) {
    operands.keys = graph.slice(operands.keys, 2, 0, seen);
    operands.values = graph.slice(operands.values, 2, 0, seen);
    if (operands.mask && operands.mask->rank() > 0)
      operands.mask = graph.slice(operands.mask, -1, 0, seen);
    return {operands};
  }
  const std::int64_t masked = std::max<std::int64_t>(keys - past, 0);
  std::vector parts{with_queries(graph, operands, masked, queries)};
  parts[0].causal = false;
  if (masked > 0) parts.insert(parts.begin(), with_queries(graph, operands, 0, masked));
  return parts;
}

ValuePtr translate_attention(GraphBuilder& graph, const OnnxNode& node) {
  const bool has_merged_heads = node.input(0)->rank() == 3;
  const auto heads = [&](std::size_t index, const std::string& count) {
    return has_merged_heads ? split_heads(graph, node.input(index), head_count(node, count))
                            : node.input_of_rank(index, 4);
  };
  const ValuePtr fresh_keys = heads(1, "kv_num_heads");
  const AttentionOperands whole{
      heads(0, "q_num_heads"), after_past(graph, node.optional_input(4), fresh_keys),
      after_past(graph, node.optional_input(5), heads(2, "kv_num_heads")), node.optional_input(3)};
  AttentionOperands seen = whole;
  read_window(node, seen);
  const std::int64_t length = whole.keys->shape[2];
  if (seen.mask && seen.mask->rank() > 0 && seen.mask->shape.back() > 1) {
    // A mask that is too short hides the keys beyond it.
    seen.keys = graph.slice(seen.keys, 2, 0, seen.mask->shape.back());
    seen.values = graph.slice(seen.values, 2, 0, seen.mask->shape.back());
  }
  std::int64_t past = length - fresh_keys->shape[2];
  if (node.optional_input(6)) {
    graph.note("every sequence is taken to have the full length");
    past = std::max<std::int64_t>(seen.keys->shape[2] - seen.queries->shape[2], 0);
  }
  ValueList results;
  for (const AttentionOperands& part : align_mask(graph, seen, past)) {
    const ValuePtr result = attend(graph, node, part);
    results.push_back(has_merged_heads ? merge_heads(graph, result) : result);
  }
  const bool after_softmax = node.integer("qk_matmul_output_mode", 0) == 3;
  return make_several_results(
      {graph.concatenate(results, -2), whole.keys, whole.values,
       node.names_result(3) ? attention_scores(graph, whole, after_softmax) : nullptr});
}

}  // namespace

void add_attention_translations(Translations& all) {
  all["Attention"] = translate_attention;
  all["RotaryEmbedding"] = rotary_embedding(1, 3);
}

}  // namespace tilesim
