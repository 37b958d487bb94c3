#pragma once

#include <functional>
#include <map>
#include <string>

#include "sim/onnx/graph_builder.h"
#include "sim/onnx/onnx_node.h"
#include "sim/workload/ops/indexing.h"

namespace tilesim {

// Makes a node's result from our ops.
using Translation = std::function<ValuePtr(GraphBuilder&, const OnnxNode&)>;
using Translations = std::map<std::string, Translation>;

// Each file of this folder adds its ONNX op types.
void add_constant_translations(Translations& all);
void add_image_translations(Translations& all);
void add_index_translations(Translations& all);
void add_pointwise_translations(Translations& all);
void add_product_translations(Translations& all);
void add_reduction_translations(Translations& all);
void add_shape_translations(Translations& all);

// Throws UnknownOp if it has no translation.
ValuePtr translate_node(const std::string& type, GraphBuilder& graph, const OnnxNode& node);

}  // namespace tilesim
