#pragma once

#include <string>

#include "sim/input/onnx/translate/translations.h"

// What the standard's attention ops and ONNX Runtime's are both made from.
namespace tilesim {

// Swaps [batch, tokens, heads, size] and [batch, heads, tokens, size].
inline const Shape kSwapHeadsAndTokens{0, 2, 1, 3};

// All are [batch, heads, tokens, size], but for the mask, which broadcasts to the scores.
struct AttentionOperands {
  ValuePtr queries, keys, values;
  ValuePtr mask;  // may be null
  bool causal = false;
  std::int64_t window = 0;
};

std::int64_t head_count(const OnnxNode& node, const std::string& name);

// From [batch, tokens, heads × size], and back.
ValuePtr split_heads(GraphBuilder& graph, const ValuePtr& rows, std::int64_t heads);
ValuePtr merge_heads(GraphBuilder& graph, const ValuePtr& heads);

// Only the new entries are written: behind the old ones, which stay where they are.
ValuePtr after_past(GraphBuilder& graph, const ValuePtr& past, const ValuePtr& fresh);

ValuePtr attend(GraphBuilder& graph, const OnnxNode& node, AttentionOperands operands);
// The kernel keeps no scores, so a graph that wants them pays for their product again.
ValuePtr attention_scores(GraphBuilder& graph, const AttentionOperands& operands, bool normalized);

// `tables` are the cosines and the sines: of each position, or, with no `positions`, of each token.
ValuePtr rotate_heads(GraphBuilder& graph, const ValuePtr& heads, ValueList tables,
                      const ValuePtr& positions, std::int64_t pairs, bool interleaved);
// RotaryEmbedding, whose inputs the two domains order differently.
Translation rotary_embedding(std::size_t cosines, std::size_t positions);

}  // namespace tilesim
