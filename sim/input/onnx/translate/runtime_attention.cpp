#include <algorithm>

#include "sim/input/onnx/translate/attention_parts.h"

// ONNX Runtime's attention ops, and their caches of keys and values.
namespace tilesim {
namespace {

struct UpdatedCache {
  ValuePtr live;     // the entries that the queries may see
  ValuePtr present;  // the node's result
};

// Past and present may share a buffer that is longer than its `used` old entries and the new ones.
UpdatedCache update_cache(GraphBuilder& graph, const ValuePtr& past, const ValuePtr& fresh,
                          std::optional<std::int64_t> used) {
  if (past && past->rank() != 4)
    refuse("{} is not [batch, heads, tokens, size]", shape_text(past->shape));
  if (!past || !used || *used >= past->shape[2]) {
    const ValuePtr all = after_past(graph, past, fresh);
    return {all, all};
  }
  const ValuePtr old = graph.part_in_place(past, 2, 0, std::max<std::int64_t>(*used, 0));
  const ValuePtr live = graph.concatenate({old, graph.apply("copy", {fresh}, {}, past->dtype)}, 2);
  return {live, graph.concatenate(
                    {live, graph.part_in_place(past, 2, live->shape[2], past->shape[2])}, 2)};
}

// The old entries in a shared buffer: the node's `length`, less the new ones that it counts. If
// that is only known at run time, this step fills the buffer.
std::int64_t used_entries(GraphBuilder& graph, const ValuePtr& length, std::int64_t counted_new,
                          const GraphValue& past, const GraphValue& fresh) {
  if (length && length->scalar()) return length->integers()[0] - counted_new;
  graph.note("a cache whose length is only known at run time is taken to be full");
  return past.shape[shape_axis(past.shape, -2)] - fresh.shape[2];
}

// ONNX Runtime's mask of padded keys is [batch, keys] or [batch, queries, keys], or else lengths.
ValuePtr runtime_mask(GraphBuilder& graph, ValuePtr padding, const ValuePtr& bias) {
  if (padding && padding->rank() != 2 && padding->rank() != 3) {
    graph.note("every sequence is taken to have the full length");
    padding = nullptr;
  }
  if (!padding) return bias;
  const Shape& shape = padding->shape;
  padding = graph.reshape(padding, {shape[0], 1, shape.size() == 3 ? shape[1] : 1, shape.back()});
  return bias ? graph.apply("add", {bias, padding}) : padding;
}

// The inputs are the rows, the weights and the bias of all three projections, the mask, the past
// keys and values as one tensor, and a bias of the scores.
ValuePtr translate_projected_attention(GraphBuilder& graph, const OnnxNode& node) {
  const std::int64_t heads = head_count(node, "num_heads");
  const ValuePtr all =
      plus(graph, multiply(graph, node.input_of_rank(0, 3), node.input_of_rank(1, 2)),
           node.optional_input(2));
  const Shape widths = node.integers("qkv_hidden_sizes").value_or(Shape(3, all->shape[2] / 3));
  if (widths.size() != 3) refuse("its `qkv_hidden_sizes` are not three");
  ValueList parts;
  for (std::int64_t first = 0; const std::int64_t width : widths) {
    parts.push_back(split_heads(graph, graph.slice(all, 2, first, first + width), heads));
    first += width;
  }
  if (node.integer("do_rotary", 0) != 0) {
    const std::int64_t turned = node.integer("rotary_embedding_dim", 0);
    const ValuePtr table = make_constant(
        {parts[0]->shape[2], (turned > 0 ? turned : parts[0]->shape[3]) / 2}, all->dtype);
    for (const int which : {0, 1}) parts[which] = graph.apply("rope", {parts[which], table, table});
  }
  ValueList presents{parts[1], parts[2]};
  if (const ValuePtr past = node.optional_input(4)) {
    std::optional<std::int64_t> used;
    if (node.integer("past_present_share_buffer", 0) != 0)
      used = used_entries(graph, node.optional_input(6), 0, *past, *parts[1]);
    for (const int which : {0, 1}) {
      const UpdatedCache cache =
          update_cache(graph, graph.select(past, 0, which), parts[which + 1], used);
      parts[which + 1] = cache.live;
      presents[which] = cache.present;
    }
  }
  const ValuePtr result =
      attend(graph, node,
             {parts[0], parts[1], parts[2],
              runtime_mask(graph, node.optional_input(3), node.optional_input(5)),
              node.integer("unidirectional", 0) != 0});
  if (!node.names_result(1)) return merge_heads(graph, result);
  Shape present = presents[0]->shape;
  present.insert(present.begin(), 2);
  return make_several_results(
      {merge_heads(graph, result), graph.reshape(graph.concatenate(presents, 0), present)});
}

ValuePtr translate_quantised_attention(GraphBuilder& graph, const OnnxNode& node) {
  const DType real = node.input(3)->dtype;
  return translate_projected_attention(
      graph, node.with_inputs({graph.dequantise(node.input(0), real),
                               graph.dequantise(node.input(1), real), node.optional_input(2),
                               node.optional_input(5), node.optional_input(8)}));
}

ValuePtr translate_multi_head_attention(GraphBuilder& graph, const OnnxNode& node) {
  const std::int64_t heads = head_count(node, "num_heads");
  ValueList parts;
  std::int64_t biased = 0;
  for (const ValuePtr& input : node.given_inputs(3)) {
    if (input->rank() == 5) {  // [batch, tokens, heads, which, size]
      for (std::int64_t which = 0; which < std::min<std::int64_t>(input->shape[3], 3); ++which)
        parts.push_back(graph.transpose(graph.select(input, 3, which), kSwapHeadsAndTokens));
    } else if (input->rank() == 3) {
      const ValuePtr all = node.optional_input(3);
      const ValuePtr bias = all ? graph.slice(all, 0, biased, biased + input->shape[2]) : nullptr;
      biased += input->shape[2];
      parts.push_back(split_heads(graph, plus(graph, input, bias), heads));
    } else {
      parts.push_back(input);
    }
  }
  if (parts.size() != 3) refuse("its inputs are not queries, keys and values");
  std::optional<std::int64_t> used;
  if (node.optional_input(6) && node.optional_input(8))
    used = used_entries(graph, node.input(8), 0, *node.input(6), *parts[1]);
  const UpdatedCache keys = update_cache(graph, node.optional_input(6), parts[1], used);
  const UpdatedCache values = update_cache(graph, node.optional_input(7), parts[2], used);
  const AttentionOperands operands{
      parts[0], keys.live, values.live,
      runtime_mask(graph, node.optional_input(4), node.optional_input(5)),
      node.integer("unidirectional", 0) != 0};
  const ValuePtr result = merge_heads(graph, attend(graph, node, operands));
  return make_several_results(
      {result, keys.present, values.present,
       node.names_result(3) ? attention_scores(graph, operands, true) : nullptr});
}

// Nothing marks a shared buffer here but the total length, or a present that is as long as the
// past.
std::optional<std::int64_t> used_in_group_cache(GraphBuilder& graph, const OnnxNode& node,
                                                const GraphValue& fresh) {
  const ValuePtr past = node.optional_input(3), total = node.optional_input(6);
  const bool rolls = node.integer("sliding_window_cache", 0) != 0;
  if (!past || !((total && total->scalar()) || rolls || node.stated_shape(1) == past->shape))
    return std::nullopt;
  return used_entries(graph, total, fresh.shape[2], *past, fresh);
}

// Every sequence is taken to be as long as the longest.
ValuePtr translate_group_query_attention(GraphBuilder& graph, const OnnxNode& node) {
  const std::int64_t heads = head_count(node, "num_heads");
  const std::int64_t kv_heads = head_count(node, "kv_num_heads");
  ValueList parts;
  if (node.optional_input(1)) {
    parts = {split_heads(graph, node.input(0), heads), split_heads(graph, node.input(1), kv_heads),
             split_heads(graph, node.input(2), kv_heads)};
  } else {
    const ValuePtr all = split_heads(graph, node.input(0), heads + 2 * kv_heads);
    parts = {graph.slice(all, 1, 0, heads), graph.slice(all, 1, heads, heads + kv_heads),
             graph.slice(all, 1, heads + kv_heads, heads + 2 * kv_heads)};
  }
  if (node.integer("kv_cache_bit_width", 8) == 4)
    throw UnknownOp("GroupQueryAttention with a `kv_cache_bit_width` of 4");
  for (const int which : {0, 1}) {
    if (const ValuePtr scale = node.optional_input(14 + which))
      parts[which] = graph.apply("rms_norm", {parts[which], scale});
  }
  if (node.integer("do_rotary", 0) != 0) {
    for (const int which : {0, 1}) {
      parts[which] = rotate_heads(graph, parts[which], {node.input(7), node.input(8)}, nullptr, 0,
                                  node.integer("rotary_interleaved", 0) != 0);
    }
  }
  const std::optional<std::int64_t> used = used_in_group_cache(graph, node, *parts[1]);
  UpdatedCache keys = update_cache(graph, node.optional_input(3), parts[1], used);
  UpdatedCache values = update_cache(graph, node.optional_input(4), parts[2], used);
  const std::int64_t length = keys.live->shape[2];
  ValuePtr bias = node.optional_input(10);
  if (node.integer("sliding_window_cache", 0) != 0) {
    // The oldest entries leave.
    for (UpdatedCache* cache : {&keys, &values})
      cache->present =
          graph.slice(cache->present, 2, -node.input(3)->shape[2], cache->present->shape[2]);
  }
  if (bias && bias->rank() > 0) bias = graph.slice(bias, -1, 0, length);
  const AttentionOperands operands{parts[0],
                                   keys.live,
                                   values.live,
                                   bias,
                                   node.integer("causal", 1) != 0,
                                   node.integer("local_window_size", 0)};
  const bool after_softmax = node.integer("qk_output", 0) == 2;
  return make_several_results(
      {merge_heads(graph, attend(graph, node, operands)), keys.present, values.present,
       node.names_result(3) ? attention_scores(graph, operands, after_softmax) : nullptr});
}

}  // namespace

void add_runtime_attention_translations(Translations& all) {
  all[kRuntimeDomain + "RotaryEmbedding"] = rotary_embedding(2, 1);
  all[kRuntimeDomain + "Attention"] = translate_projected_attention;
  all[kRuntimeDomain + "QAttention"] = translate_quantised_attention;
  all[kRuntimeDomain + "MultiHeadAttention"] = translate_multi_head_attention;
  all[kRuntimeDomain + "GroupQueryAttention"] = translate_group_query_attention;
}

}  // namespace tilesim
