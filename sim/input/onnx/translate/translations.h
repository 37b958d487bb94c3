#pragma once

#include <functional>
#include <map>
#include <string>

#include "sim/input/onnx/graph_builder.h"
#include "sim/input/onnx/onnx_node.h"
#include "sim/ir/workload/ops/indexing.h"

namespace tilesim {

// Makes a node's result from our ops.
using Translation = std::function<ValuePtr(GraphBuilder&, const OnnxNode&)>;
using Translations = std::map<std::string, Translation>;

// Each file of this folder adds its ONNX op types. One outside the standard has its domain first.
void add_attention_translations(Translations& all);
void add_constant_translations(Translations& all);
void add_fused_translations(Translations& all);
void add_image_translations(Translations& all);
void add_index_translations(Translations& all);
void add_pointwise_translations(Translations& all);
void add_product_translations(Translations& all);
void add_quantised_translations(Translations& all);
void add_recurrent_translations(Translations& all);
void add_reduction_translations(Translations& all);
void add_runtime_attention_translations(Translations& all);
void add_shape_translations(Translations& all);

// Of ONNX Runtime's own ops.
inline const std::string kRuntimeDomain = "com.microsoft.";

// `left` times a matrix, or its transpose. A batch that shares the matrix is one tall product.
ValuePtr multiply(GraphBuilder& graph, const ValuePtr& left, const ValuePtr& right,
                  bool transpose_right = false);
// An activation that an attribute names, in any letter case.
ValuePtr activation(GraphBuilder& graph, const std::string& name, const ValuePtr& value);
// `addend` may be null.
ValuePtr plus(GraphBuilder& graph, const ValuePtr& value, const ValuePtr& addend);

// `inner` on the first `images` inputs, which have their channels last, as the result then has.
ValuePtr with_channels_last(GraphBuilder& graph, const OnnxNode& node, std::size_t images,
                            const Translation& inner);

// Throws UnknownOp if it has no translation.
ValuePtr translate_node(const std::string& type, GraphBuilder& graph, const OnnxNode& node);

}  // namespace tilesim
