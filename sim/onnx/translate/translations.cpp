#include "sim/onnx/translate/translations.h"

namespace tilesim {

ValuePtr translate_node(const std::string& type, GraphBuilder& graph, const OnnxNode& node) {
  static const Translations translations = [] {
    Translations all;
    add_constant_translations(all);
    add_image_translations(all);
    add_index_translations(all);
    add_pointwise_translations(all);
    add_product_translations(all);
    add_reduction_translations(all);
    add_shape_translations(all);
    return all;
  }();
  const auto found = translations.find(type);
  if (found == translations.end()) throw UnknownOp(type);
  return found->second(graph, node);
}

}  // namespace tilesim
