#include "sim/input/formats/huggingface/llm_parts.h"

#include <algorithm>
#include <array>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

std::int64_t llm_size(const Field& field) { return field.integer(1, limits::kLlmSize); }

std::string activation_of(const ModelKeys& keys) {
  static constexpr std::array<std::string_view, 9> kNames{
      "silu",     "swish",     "swigluoai",        "relu", "relu2", "gelu",
      "gelu_new", "gelu_fast", "gelu_pytorch_tanh"};
  const std::string_view name =
      kNames[keys.at(keys.find("hidden_activation") ? "hidden_activation" : "hidden_act")
                 .choice(kNames)];
  return name.starts_with('s') ? "silu" : name.starts_with('g') ? "gelu" : std::string(name);
}

// Transformers moved the key into `rope_parameters`, whose older name is `rope_scaling`.
std::int64_t rotary_size(const ModelKeys& keys, bool slides, std::size_t layer,
                         std::int64_t head_size) {
  constexpr std::string_view kKey = "partial_rotary_factor";
  std::optional<Field> share = entry_for_layer(keys.find("partial_rotary_factors"), layer);
  for (const char* name : {"rope_scaling", "rope_parameters"}) {
    std::optional<Field> section = keys.find(name);
    if (!section || share) continue;
    if (auto own = section->find(slides ? "sliding_attention" : "full_attention")) section = own;
    section->refuse_misspelt_keys({std::string(kKey)});
    share = section->find(kKey);
  }
  if (!share && keys.find("rotary_dim")) return std::min(keys.size("rotary_dim"), head_size);
  return static_cast<std::int64_t>(static_cast<double>(head_size) *
                                   share.value_or(keys.at(kKey)).number(0, 1));
}

// Families have several ways to give some layers other heads.
void read_heads(const ModelKeys& keys, bool slides, std::size_t layer, AttentionPart& part) {
  const std::optional<Field> kv_heads = keys.find_unless_null("num_key_value_heads");
  part.kv_heads = kv_heads ? llm_size(*kv_heads) : part.heads;
  part.head_size = keys.size_or("head_dim", keys.size("hidden_size") / part.heads);
  if (slides) {
    if (keys.has_trait("doubles_sliding_kv_heads")) part.kv_heads *= 2;
    part.heads = keys.size_or("swa_num_attention_heads", part.heads);
    part.kv_heads = keys.size_or("swa_num_key_value_heads", part.kv_heads);
    part.head_size = keys.size_or("swa_head_dim", part.head_size);
  } else if (!keys.find("per_layer_config")) {
    part.head_size = keys.size_or("global_head_dim", part.head_size);
    if (part.keys_are_values)
      part.kv_heads = keys.size_or("num_global_key_value_heads", part.kv_heads);
  }
  if (const auto heads = entry_for_layer(keys.find("num_attention_heads_per_layer"), layer))
    part.heads = llm_size(*heads);
  if (const auto heads = entry_for_layer(keys.find("num_key_value_heads_per_layer"), layer))
    part.kv_heads = llm_size(*heads);

  const auto take_from = [&](const Field& section) {
    for (const auto& [key, size] : {std::pair("num_attention_heads", &part.heads),
                                    std::pair("num_key_value_heads", &part.kv_heads),
                                    std::pair("num_attention_groups", &part.kv_heads),
                                    std::pair("head_dim", &part.head_size)}) {
      if (section.find(key)) *size = llm_size(section.at(key));
    }
  };
  if (const auto other = keys.find("attention_other_setting"); other && slides) take_from(*other);
  const std::optional<Field> layers = keys.find("per_layer_config");
  for (const Field& entry : layers ? layers->entries() : std::vector<Field>{}) {
    if (parse_number(entry.node().key) != static_cast<double>(layer)) continue;
    entry.allow_keys({"num_attention_heads", "num_key_value_heads", "head_dim"});
    take_from(entry);
  }
  if (const auto block = entry_for_layer(keys.find("block_configs"), layer))
    part.kv_heads = ceil_div(part.heads, llm_size(block->at("attention").at("n_heads_in_group")));
  if (part.heads % part.kv_heads != 0) {
    keys.text().fail("`num_key_value_heads` is {}, but must divide `num_attention_heads`, {}",
                     part.kv_heads, part.heads);
  }
  part.value_size = keys.size_or("v_head_dim", part.head_size);
  if (slides) part.value_size = keys.size_or("swa_v_head_dim", part.value_size);
}

void read_latent_heads(const ModelKeys& keys, AttentionPart& part) {
  const std::optional<Field> query_rank = keys.find_unless_null("q_lora_rank");
  part.latent = {query_rank ? query_rank->integer(0, limits::kLlmSize) : 0,
                 keys.size("kv_lora_rank")};
  part.kv_heads = 1;
  part.rotary_pairs = keys.at("qk_rope_head_dim").integer(2, limits::kLlmSize) / 2;
  part.head_size = keys.size("qk_nope_head_dim") + 2 * part.rotary_pairs;
  part.value_size = keys.size("v_head_dim");
}

bool shares_earlier_choice(const ModelKeys& keys, std::size_t layer) {
  static constexpr std::array<std::string_view, 2> kTypes{"full", "shared"};
  const std::optional<Field> pattern = keys.find("index_topk_pattern");
  if (const auto type = entry_for_layer(keys.find("indexer_types"), layer))
    return type->choice(kTypes) == 1;
  if (pattern && pattern->is_list()) return entry_for_layer(pattern, layer)->choice(kTypes) == 1;
  if (pattern) {
    if (pattern->text().size() <= layer) pattern->fail("it needs a letter for each of the layers");
    const std::string letters = keyword(pattern->text());
    if (letters.find_first_not_of("fs") != std::string::npos)
      pattern->fail("write F for each layer with a full indexer, and S for each that shares one");
    return letters[layer] == 's';
  }
  const auto place =
      static_cast<std::int64_t>(layer) + 1 - keys.size_or("index_skip_topk_offset", 0, 0);
  return place > 0 && place % keys.size_or("index_topk_freq", 1) != 0;
}

KeyIndexer read_block_indexer(const ModelKeys& keys) {
  const std::optional<Field> older = keys.find("sparse_attention_config");
  const auto size = [&](const char* key, const char* older_key) {
    return older && older->find(older_key) ? llm_size(older->at(older_key)) : keys.size(key);
  };
  return {size("index_n_heads", "sparse_num_index_heads"),
          size("index_head_dim", "sparse_index_dim"),
          size("index_topk_blocks", "sparse_topk_blocks"),
          size("index_block_size", "sparse_block_size"), true};
}

AttentionPart::Gate gate_of(const ModelKeys& keys) {
  using enum AttentionPart::Gate;
  static constexpr std::array<std::string_view, 4> kWords{"false", "true", "per_head",
                                                          "per_element"};
  static constexpr std::array kGates{kNone, kEachHead, kEachHead, kEachValue};
  if (keys.flag("attn_output_gate")) return kBesideQueries;
  return keys.find("gating") ? kGates[keys.at("gating").choice(kWords)] : kNone;
}

}  // namespace

std::optional<Field> entry_for_layer(const std::optional<Field>& list, std::size_t layer) {
  if (!list) return std::nullopt;
  if (!list->is_list() || list->node().children.size() <= layer)
    list->fail("it needs an entry for each of the layers");
  return Field(list->node().children[layer], fmt::format("{}[{}]", list->node().key, layer));
}

std::int64_t sliding_window_of(const ModelKeys& keys) {
  if (keys.find("use_sliding_window") && !keys.flag("use_sliding_window")) return 0;
  const std::optional<Field> window = keys.find_unless_null("sliding_window");
  return window ? window->integer(0, limits::kExtent) : 0;
}

AttentionPart read_attention_part(const ModelKeys& keys, LayerType type, std::size_t layer) {
  using enum AttentionPart::Norm;
  const bool slides = type == LayerType::kSliding;
  const std::optional<Field> chunk = keys.find_unless_null("attention_chunk_size");
  AttentionPart part{
      .heads = keys.size("num_attention_heads"),
      .window = slides ? sliding_window_of(keys) : 0,
      .chunk = type == LayerType::kChunked && chunk ? llm_size(*chunk) : 0,
      .gate = gate_of(keys),
      .norms_values = keys.has_trait("norms_values"),
      .keys_are_values = !slides && keys.flag("attention_k_eq_v"),
      .qkv_bias = keys.flag(keys.find("qkv_bias") ? "qkv_bias" : "attention_bias"),
      .output_bias = keys.flag("attention_bias") && !keys.has_trait("no_output_bias"),
      .has_sinks =
          keys.flag(slides ? "add_swa_attention_sink_bias" : "add_full_attention_sink_bias"),
      .caps_scores = keys.find_unless_null("attn_logit_softcapping").has_value()};
  if (type == LayerType::kSparse) part.indexer = read_block_indexer(keys);
  if (keys.find("index_topk")) {
    part.indexer = {.heads = keys.size("index_n_heads"),
                    .head_size = keys.size("index_head_dim"),
                    .chosen = keys.size("index_topk"),
                    .is_shared = shares_earlier_choice(keys, layer)};
  }
  if (keys.find("kv_lora_rank")) {
    read_latent_heads(keys, part);
    return part;
  }
  read_heads(keys, slides, layer, part);
  if (keys.has_trait("no_rope") || (keys.has_trait("only_local_rope") && type == LayerType::kFull))
    return part;
  part.rotary_pairs = rotary_size(keys, slides, layer, part.head_size) / 2;
  if (part.rotary_pairs == 0) {
    keys.text().fail("a head of {} values has no pair for RoPE to turn; check `head_dim`",
                     part.head_size);
  }
  const std::string norm = keys.trait("qk_norm");
  if (keys.flag("use_qk_norm"))
    part.qk_norm = norm.empty() ? kEachHead : norm == "unscaled" ? kEachHeadUnscaled : kAllHeads;
  return part;
}

ScanPart read_scan_part(const ModelKeys& keys) {
  constexpr std::int64_t kDeltaChunk = 64,
                         kLongestChunk = 256;  // as the libraries' kernels have it
  const bool is_delta = keys.trait("scan") == "delta";
  const auto size = [&](const char* of_delta, const char* of_mamba) {
    return keys.size(is_delta ? of_delta : of_mamba);
  };
  const Field state = keys.at("mamba_ssm_cache_dtype");
  const ScanPart part{
      .is_delta = is_delta,
      .heads = size("linear_num_value_heads", "mamba_num_heads"),
      .key_heads = size("linear_num_key_heads", "n_groups"),
      .key_size = size("linear_key_head_dim", "ssm_state_size"),
      .value_size = size("linear_value_head_dim", "mamba_head_dim"),
      .taps =
          keys.at(is_delta ? "linear_conv_kernel_dim" : "conv_kernel").integer(2, limits::kLlmSize),
      .chunk = std::min(keys.size_or("chunk_size", kDeltaChunk), kLongestChunk),
      .convolution_bias = keys.flag("use_conv_bias"),
      .has_bias = keys.flag("use_bias"),
      .state = at_place(state.place(), [&] { return DType::named(state.text()); })};
  if (part.heads % part.key_heads != 0) {
    keys.at(is_delta ? "linear_num_key_heads" : "n_groups")
        .fail("it must divide the layer's {} heads", part.heads);
  }
  return part;
}

MlpPart read_mlp_part(const ModelKeys& keys, std::int64_t width, std::string width_key) {
  if (width == 0) {
    const Field stated = keys.at(keys.find("dense_intermediate_size") ? "dense_intermediate_size"
                                                                      : "intermediate_size");
    width = llm_size(stated);
    width_key = stated.node().key;
  }
  return {width, std::move(width_key), activation_of(keys), !keys.has_trait("ungated"),
          keys.flag("mlp_bias")};
}

ExpertsPart read_experts_part(const ModelKeys& keys) {
  const auto mlp_of = [&](const char* key) {
    return read_mlp_part(keys, keys.size(key), keys.at(key).node().key);
  };
  ExpertsPart part{.count = keys.at("num_experts").integer(1, limits::kExperts),
                   .per_token = keys.size("num_experts_per_tok"),
                   .each = mlp_of(keys.find("moe_intermediate_size") ? "moe_intermediate_size"
                                                                     : "intermediate_size"),
                   .latent_size = keys.size_or("moe_latent_size", 0),
                   .gates_shared = keys.has_trait("gates_shared"),
                   .router_bias = keys.has_trait("router_bias"),
                   .norms_branches = keys.has_trait("mlp_beside_experts")};
  if (const auto most = std::min(part.count, limits::kExpertsPerToken); part.per_token > most)
    keys.text().fail("`num_experts_per_tok` is {}, but can be at most {}", part.per_token, most);
  const std::optional<Field> copies = keys.find_unless_null("n_shared_experts");
  if (keys.has_trait("mlp_beside_experts")) {
    part.shared = read_mlp_part(keys);
  } else if (keys.find("shared_expert_intermediate_size")) {
    if (keys.size_or("shared_expert_intermediate_size", 0, 0) > 0)
      part.shared = mlp_of("shared_expert_intermediate_size");
  } else if (const std::int64_t count = copies ? copies->integer(0, limits::kExpertsPerToken) : 0;
             count > 0) {
    part.shared = read_mlp_part(keys, count * part.each.width, part.each.width_key);
  }
  return part;
}

}  // namespace tilesim
