// Which parts each layer has.
#include "sim/input/formats/huggingface/llm_layers.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>

#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/input/formats/huggingface/llm_parts.h"

namespace tilesim {
namespace {

// `place` is for a refusal.
LayerType layer_type_named(const ModelKeys& keys, const std::string& name, const Field& place) {
  using enum LayerType;
  const bool scans = !keys.trait("scan").empty(), has_one_block = keys.has_trait("one_block");
  if (name == "full_attention" || name == "attention" || name == "*") return kFull;
  if (name == "deepseek_sparse_attention" && keys.find("index_topk")) return kFull;
  if (name == "minimax_m3_sparse" && keys.find("index_topk_blocks")) return kSparse;
  if (name == "chunked_attention" && keys.trait("local") == name) return kChunked;
  if ((name == "linear_attention" || name == "mamba" || name == "M") && scans) return kScan;
  if ((name == "mlp" || name == "-") && has_one_block) return kMlp;
  if ((name == "moe" || name == "E") && has_one_block) return kExperts;
  if (name != "sliding_attention")
    ModelKeys::refuse_part(place, fmt::format("a layer of the type '{:.60}'", name));
  if (sliding_window_of(keys) == 0)
    place.fail("the model has no window; check `sliding_window` and `use_sliding_window`");
  return kSliding;
}

// Where no list says it.
LayerType usual_layer_type(const ModelKeys& keys, std::int64_t layer) {
  using enum LayerType;
  if (const std::string local = keys.trait("local"); !local.empty()) {
    const bool is_full = (layer + 1) % keys.size_or("full_attention_interval", 1) == 0 ||
                         (layer == 0 && keys.has_trait("starts_with_full_attention")) ||
                         (local == "sliding_attention" && sliding_window_of(keys) == 0);
    return is_full ? kFull : layer_type_named(keys, local, keys.text());
  }
  const std::string rule = keys.trait("windows");
  const bool is_below = layer < keys.size_or("max_window_layers", 0, 0);
  const bool slides =
      rule.empty() || (rule == "from_bound" ? !is_below : is_below && layer % 2 == 0);
  return slides && sliding_window_of(keys) > 0 ? kSliding : kFull;
}

LayerType layer_type_of(const ModelKeys& keys, std::size_t layer) {
  using enum LayerType;
  const auto is_marked = [&](const std::optional<Field>& list) {
    return entry_for_layer(list, layer)->integer(0, 1) == 1;
  };
  if (const auto type = entry_for_layer(keys.find("layer_types"), layer))
    return layer_type_named(keys, keyword(type->text()), *type);
  if (keys.has_trait("one_block")) {
    const Field pattern = keys.at("hybrid_override_pattern");
    if (pattern.text().size() <= layer) pattern.fail("it needs a letter for each of the layers");
    return layer_type_named(keys, pattern.text().substr(layer, 1), pattern);
  }
  if (const auto list = keys.find("hybrid_layer_pattern"))
    return is_marked(list) ? layer_type_named(keys, "sliding_attention", *list) : kFull;
  // Despite its name, 1 marks a layer with RoPE.
  if (const auto list = keys.find("no_rope_layers"); list && !list->node().children.empty())
    return is_marked(list) ? kChunked : kFull;
  if (const auto sparse = keys.find("sparse_attention_config");
      sparse && sparse->find("sparse_attention_freq"))
    return is_marked(sparse->at("sparse_attention_freq")) ? kSparse : kFull;
  return usual_layer_type(keys, static_cast<std::int64_t>(layer));
}

// The numbers are a list, or text with commas.
bool lists_layer(const Field& list, std::int64_t layer) {
  if (list.is_list()) {
    return std::ranges::count(list.items(), layer, [](const Field& item) {
             return item.integer(0, limits::kLlmLayers);
           }) > 0;
  }
  std::vector<std::string> words;
  boost::split(words, list.text(), boost::is_any_of(", "));
  std::erase(words, "");
  if (!std::ranges::all_of(words, [](const auto& word) { return parse_number(word).has_value(); }))
    list.fail("write the layers' numbers with commas between them, as in \"3,4,5\"");
  return std::ranges::count(words, static_cast<double>(layer), parse_number) > 0;
}

bool has_experts(const ModelKeys& keys, std::size_t layer) {
  static constexpr std::array<std::string_view, 2> kTypes{"dense", "sparse"};
  const auto index = static_cast<std::int64_t>(layer);
  if (keys.find("enable_moe_block")) return keys.flag("enable_moe_block");
  if (keys.size_or("num_experts", 0, 0) == 0) return false;
  if (const auto type = entry_for_layer(keys.find("mlp_layer_types"), layer))
    return type->choice(kTypes) == 1;
  if (const auto list = keys.find("moe_layers")) return lists_layer(*list, index);
  if (const auto list = keys.find("moe_layer_freq"); list && list->is_list())
    return entry_for_layer(list, layer)->integer(0, 1) == 1;
  const std::optional<Field> dense = keys.find("mlp_only_layers");
  return index >= keys.size_or("first_k_dense_replace", 0, 0) &&
         index % keys.size_or("moe_layer_freq", 1) == 0 &&
         (index + 1) % keys.size_or("decoder_sparse_step", 1) == 0 &&
         !(dense && lists_layer(*dense, index));
}

// An architecture search has given each layer its own sizes, and left some blocks out.
DecoderLayer searched_layer(const ModelKeys& keys, const Field& sizes, std::size_t layer) {
  const auto is_there = [&](const char* name) {
    const Field block = sizes.at(name);
    for (const char* key :
         {"replace_with_linear", "window_length", "num_sink_tokens", "sparsify"}) {
      if (is_switched_on(block, key))
        ModelKeys::refuse_part(block.at(key), "another kind of block");
    }
    return !flag_or(block, "no_op", false);
  };
  DecoderLayer blocks;
  if (is_there("attention")) blocks.push_back({read_attention_part(keys, LayerType::kFull, layer)});
  if (!is_there("ffn")) return blocks;
  constexpr std::int64_t kWidthUnit = 256;
  constexpr double kMostTimes = 1024;
  const Field mlp = sizes.at("ffn");
  const std::int64_t width =
      mlp.find("intermediate_size")
          ? mlp.at("intermediate_size").integer(1, limits::kLlmSize)
          : round_up(static_cast<std::int64_t>(2 * mlp.at("ffn_mult").number(0, kMostTimes) *
                                               static_cast<double>(keys.size("hidden_size")) / 3),
                     kWidthUnit);
  blocks.push_back({read_mlp_part(keys, std::max<std::int64_t>(width, 1), "block_configs")});
  return blocks;
}

DecoderLayer read_decoder_layer(const ModelKeys& keys, std::size_t layer, bool is_last) {
  using enum LayerType;
  if (const auto sizes = entry_for_layer(keys.find("block_configs"), layer))
    return searched_layer(keys, *sizes, layer);
  const LayerType type =
      is_last && keys.has_trait("ends_with_full_attention") ? kFull : layer_type_of(keys, layer);
  DecoderLayer blocks;
  const auto add = [&, norms = keys.trait("norms")](auto part) {
    blocks.push_back({std::move(part), norms != "after", !norms.empty()});
  };
  if (type == kScan) {
    add(read_scan_part(keys));
  } else if (type != kMlp && type != kExperts) {
    add(read_attention_part(keys, type, layer));
  }
  const bool has_one_block = keys.has_trait("one_block");
  if (has_one_block ? type == kExperts : has_experts(keys, layer)) {
    add(read_experts_part(keys));
  } else if (!has_one_block || type == kMlp) {
    add(read_mlp_part(keys));
  }
  return blocks;
}

std::size_t count_of_layers(const ModelKeys& keys) {
  if (keys.find("num_hidden_layers") || !keys.has_trait("one_block"))
    return keys.at("num_hidden_layers").integer(1, limits::kLlmLayers);
  const Field list = keys.at(keys.find("layer_types") ? "layer_types" : "hybrid_override_pattern");
  const std::size_t count = list.is_list() ? list.node().children.size() : list.text().size();
  if (count < 1 || count > limits::kLlmLayers)
    list.fail("it must have from 1 to {} layers", with_commas(limits::kLlmLayers));
  return count;
}

}  // namespace

std::vector<DecoderLayer> read_decoder_layers(const ModelKeys& keys) {
  if (keys.size_or("hidden_size_per_layer_input", 0, 0) > 0) {
    keys.text().fail(
        "an embedding for each layer is not modelled; set `hidden_size_per_layer_input` to 0 to "
        "run the model without");
  }
  std::vector<DecoderLayer> layers(count_of_layers(keys));
  for (std::size_t layer = 0; layer < layers.size(); ++layer)
    layers[layer] = read_decoder_layer(keys, layer, layer + 1 == layers.size());
  return layers;
}

}  // namespace tilesim
