#include "sim/input/formats/huggingface/llm_keys.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <map>

#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/input/formats/document/near_miss.h"

namespace tilesim {
namespace {

constexpr std::string_view kOtherModelRemedy =
    "describe the model as a YAML workload, or export it to ONNX";

using KeyLists = std::map<std::string, std::vector<std::string>, std::less<>>;

// clang-format off
// Keys that change the work, and so are refused in a family that does not read them.
const KeyLists kPartsOfKeys{
    {"multi-head latent attention", {"kv_lora_rank", "q_lora_rank"}},
    {"an encoder", {"is_encoder_decoder"}},
    {"cross-attention", {"add_cross_attention", "cross_attention_layers"}},
    {"attention to later tokens", {"use_bidirectional_attention"}},
    {"chunked attention", {"attention_chunk_size", "dual_chunk_attention_config"}},
    {"sparse attention", {"sparse_attention_config", "index_topk"}},
    {"a gate on attention", {"attn_output_gate"}},
    {"values of another size than the keys", {"v_head_dim"}},
    {"capped scores", {"attn_logit_softcapping", "final_logit_softcapping"}},
    {"linear attention", {"linear_num_key_heads"}},
    {"state-space layers", {"mamba_d_state", "ssm_state_size"}},
    {"layers of differing shapes",
     {"block_configs", "per_layer_config", "num_key_value_heads_per_layer", "no_rope_layers"}},
    {"layers that share their weights or their cache", {"layer_sharing", "num_kv_shared_layers"}},
    {"a pattern of windows", {"full_attention_interval", "interleaved_sliding_window"}},
    {"experts", {"num_experts"}},
    {"shared experts", {"n_shared_experts", "shared_expert_intermediate_size"}},
    {"a pattern of dense layers", {"first_k_dense_replace", "moe_layer_freq"}},
    {"attention in parallel with the MLP", {"parallel_attn", "use_parallel_residual"}},
    {"ALiBi", {"alibi", "use_alibi"}},
    {"biases other than `attention_bias` and `mlp_bias`", {"bias", "use_bias", "lm_head_bias"}},
    {"a format outside `quantization_config`",
     {"quantization", "quant_config", "sparsity_config", "expert_dtype"}}};

// What other families call a key.
const KeyLists kOtherKeyNames{
    {"attn_output_gate", {"attention_output_gate"}},
    {"chunk_size", {"mamba_chunk_size"}},
    {"conv_kernel", {"mamba_d_conv"}},
    {"decoder_sparse_step", {"interleave_moe_layer_step"}},
    {"dense_intermediate_size", {"intermediate_size_mlp"}},
    {"full_attention_interval",
     {"sliding_window_pattern", "_sliding_window_pattern", "no_rope_layer_interval"}},
    {"head_dim", {"head_size", "kv_channels", "attention_head_dim"}},
    {"hidden_act", {"activation_function"}},
    {"hidden_activation", {"mlp_hidden_act"}},
    {"layer_types", {"layers_block_type"}},
    {"mamba_ssm_cache_dtype", {"mamba_ssm_dtype"}},
    {"moe_layers", {"moe_layers_enum"}},
    {"n_groups", {"mamba_n_groups"}},
    {"n_shared_experts", {"num_shared_experts"}},
    {"num_experts", {"num_local_experts", "n_routed_experts", "moe_num_experts"}},
    {"num_experts_per_tok", {"moe_top_k", "top_k_experts", "experts_per_token"}},
    {"num_key_value_heads",
     {"num_kv_heads", "n_kv_heads", "kv_heads", "n_head_kv", "num_attention_groups"}},
    {"partial_rotary_factor", {"rotary_pct", "rope_pct"}},
    {"shared_expert_intermediate_size",
     {"shared_intermediate_size", "moe_shared_expert_intermediate_size", "share_expert_dim",
      "share_expert_dims"}},
    {"sliding_window", {"sliding_window_size", "window_size", "attention_window_size"}},
    {"ssm_state_size", {"state_size"}},
    {"swa_num_attention_heads", {"num_sliding_attention_heads"}},
    {"tie_word_embeddings", {"tie_embeddings", "share_embedding"}},
    {"use_conv_bias", {"mamba_conv_bias"}}};
// clang-format on

// Some family has it, or it is known not to change the work.
bool is_known_llm_key(const std::string& key) {
  const auto lists_it = [&](const KeyLists::value_type& entry) {
    return std::ranges::count(entry.second, key) > 0;
  };
  return key.starts_with("mtp_") || key == "n_group" || key == "qk_head_dim" ||
         std::ranges::any_of(kOtherKeyNames, lists_it) ||
         std::ranges::any_of(kPartsOfKeys, lists_it) ||
         std::ranges::any_of(model_families(), [&](const ModelFamily& family) {
           return family.keys.find(key) != nullptr;
         });
}

// "qwen3_5_moe_text" and "Qwen3_5MoeForCausalLM" both give "qwen35moe".
std::string family_word(std::string_view name) {
  std::string word = keyword(name);
  for (const char* end : {"_text", "forcausallm", "forconditionalgeneration"}) {
    if (word.ends_with(end)) boost::erase_last(word, end);
  }
  std::erase(word, '_');
  return word;
}

// A model with code of its own may have a type of its own, and still name a known class.
const ModelFamily& family_of(const Field& root, const Field& text) {
  const Field type = (text.find("model_type") ? text : root).at("model_type");
  std::vector<std::string> words{family_word(type.text())};
  const std::optional<Field> classes = root.find("architectures");
  for (const Field& name : classes ? classes->items() : std::vector<Field>{}) {
    const std::string word = keyword(name.text());
    if (!word.ends_with("forcausallm") && !word.ends_with("forconditionalgeneration"))
      name.fail("'{:.60}' does not generate text; only a ...ForCausalLM is modelled", name.text());
    words.push_back(family_word(word));
  }
  for (const std::string& word : words) {
    for (const ModelFamily& family : model_families()) {
      if (std::ranges::count(family.model_types, word, family_word) > 0) return family;
    }
  }
  std::vector<std::string> known;
  for (const ModelFamily& family : model_families())
    known.insert(known.end(), family.model_types.begin(), family.model_types.end());
  std::ranges::sort(known);
  type.fail("'{:.60}' is not modelled; {}. tilesim reads {}", type.text(), kOtherModelRemedy,
            listed(known, known.size()));
}

bool is_on(const Field& value) {
  const std::string word = keyword(value.node().text);
  const bool says_off =
      word.empty() || word == "false" || word == "no" || word == "off" || parse_number(word) == 0;
  return !value.node().children.empty() || !says_off;
}

}  // namespace

ModelKeys::ModelKeys(const Field& root)
    : text_(root.find("text_config").value_or(root)), family_(&family_of(root, text_)) {
  refuse_unmodelled_keys();
  refuse_stray_keys();
}

std::optional<Field> ModelKeys::under_any_name(std::string_view key) const {
  std::optional<Field> found = text_.find(key);
  const auto others = kOtherKeyNames.find(key);
  if (others == kOtherKeyNames.end()) return found;
  for (const std::string& name : others->second) {
    const std::optional<Field> other = text_.find(name);
    if (found && other && other->node().text != found->node().text)
      other->fail("it differs from '{}', which means the same; keep one", found->node().key);
    if (!found) found = other;
  }
  return found;
}

std::optional<Field> ModelKeys::stated(std::string_view key) const {
  return reads(key) ? under_any_name(key) : std::nullopt;
}

std::optional<Field> ModelKeys::find(std::string_view key) const {
  std::optional<Field> found = stated(key);
  return found ? found : Field(family_->keys).find(key);
}

std::optional<Field> ModelKeys::find_unless_null(std::string_view key) const {
  return text_.node().find(key) != nullptr ? stated(key) : find(key);
}

Field ModelKeys::at(std::string_view key) const {
  std::optional<Field> found = find(key);
  if (!found) text_.fail("the key '{}' is missing; add it", key);
  return *std::move(found);
}

std::int64_t ModelKeys::size(std::string_view key) const {
  return at(key).integer(1, limits::kLlmSize);
}

std::int64_t ModelKeys::size_or(std::string_view key, std::int64_t otherwise,
                                std::int64_t least) const {
  const std::optional<Field> found = find(key);
  return found ? found->integer(least, limits::kLlmSize) : otherwise;
}

bool ModelKeys::flag(std::string_view key) const { return find(key) && at(key).flag(); }

std::string ModelKeys::trait(std::string_view name, std::string_view otherwise) const {
  const std::optional<Field> found = Field(family_->traits).find(name);
  return found ? found->text() : std::string(otherwise);
}

void ModelKeys::refuse_part(const Field& key, std::string_view part) {
  key.fail(
      "it stands for {}, which tilesim does not model in this family; check `model_type`, or {}",
      part, kOtherModelRemedy);
}

void ModelKeys::refuse_unmodelled_keys() const {
  for (const auto& [part, keys] : kPartsOfKeys) {
    for (const std::string& key : keys) {
      const std::optional<Field> found = reads(key) ? std::nullopt : under_any_name(key);
      if (!found) continue;
      // Only an image's tokens see later ones, and one expert is a dense MLP.
      const std::string& word = found->node().text;
      if (word == "vision" || (word == "1" && (key == "num_experts" || key == "moe_layer_freq")))
        continue;
      // An empty section stands for a part with all its defaults.
      if (is_on(*found) || found->is_map()) refuse_part(*found, part);
    }
  }
  if (find("is_causal") && !flag("is_causal"))
    refuse_part(at("is_causal"), "attention to later tokens");
}

// Many harmless keys are near those of one family alone. So such a key is only taken to be meant
// if the config lacks it.
void ModelKeys::refuse_stray_keys() const {
  text_.refuse_misspelt_keys({});  // one that stands twice, in two spellings
  std::vector<std::string> wanted;
  for (const Node& key : family_->keys.children) {
    if (model_families()[0].keys.find(key.key) != nullptr || !stated(key.key))
      wanted.push_back(key.key);
    const auto others = kOtherKeyNames.find(key.key);
    if (others != kOtherKeyNames.end() && !stated(key.key))
      wanted.insert(wanted.end(), others->second.begin(), others->second.end());
  }
  for (const Field& entry : text_.entries()) {
    const std::string& key = entry.node().key;
    if (entry.is_null() || is_known_llm_key(keyword(key))) continue;
    const std::optional<std::string> meant = near_miss(key, wanted);
    if (!meant) continue;
    const std::optional<Field> proper = text_.find(*meant);
    if (proper && !entry.node().text.empty() && proper->node().text == entry.node().text) continue;
    entry.fail("unknown key '{}'; did you mean '{}'?", key, *meant);
  }
}

bool is_switched_on(const Field& section, std::string_view key) {
  const std::optional<Field> stated = section.find(key);
  return stated && is_on(*stated);
}

bool flag_or(const Field& section, std::string_view key, bool otherwise) {
  const std::optional<Field> stated = section.find(key);
  return stated ? stated->flag() : otherwise;
}

}  // namespace tilesim
