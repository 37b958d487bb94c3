#include "sim/input/onnx/translate/translations.h"

#include <set>

#include "sim/input/onnx/translate/harmless_attributes.h"

namespace tilesim {
namespace {

// These become ops that cost the same but have other formulas, so they must not decide a shape.
bool keeps_only_the_cost(const std::string& type) {
  static const std::set<std::string> types{"Acos",
                                           "Attention",
                                           "RotaryEmbedding",
                                           "Acosh",
                                           "Asin",
                                           "Asinh",
                                           "Atanh",
                                           "BatchNormalization",
                                           "BitShift",
                                           "Celu",
                                           "Cosh",
                                           "CumProd",
                                           "Elu",
                                           "GRU",
                                           "GlobalLpPool",
                                           "HardSigmoid",
                                           "Hardmax",
                                           "IsInf",
                                           "LRN",
                                           "LSTM",
                                           "LeakyRelu",
                                           "LpPool",
                                           "RNN",
                                           "Resize",
                                           "Selu",
                                           "Shrink",
                                           "Sinh",
                                           "Swish",
                                           "ThresholdedRelu",
                                           "TopK",
                                           "Upsample"};
  return types.contains(type) || type.starts_with(kRuntimeDomain);
}

}  // namespace

ValuePtr translate_node(const std::string& type, GraphBuilder& graph, const OnnxNode& node) {
  static const Translations translations = [] {
    Translations all;
    add_attention_translations(all);
    add_constant_translations(all);
    add_fused_translations(all);
    add_image_translations(all);
    add_index_translations(all);
    add_pointwise_translations(all);
    add_product_translations(all);
    add_quantised_translations(all);
    add_recurrent_translations(all);
    add_reduction_translations(all);
    add_runtime_attention_translations(all);
    add_shape_translations(all);
    return all;
  }();
  const auto found = translations.find(type);
  if (found == translations.end()) throw UnknownOp(type);
  ValuePtr result = found->second(graph, node);
  for (const std::string& name : harmless_attributes(type)) node.asked->insert(name);
  if (!keeps_only_the_cost(type)) return result;
  if (!result->is_several_results) return without_values(result);
  for (ValuePtr& item : result->items) item = item ? without_values(item) : nullptr;
  return result;
}

}  // namespace tilesim
