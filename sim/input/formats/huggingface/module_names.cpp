#include "sim/input/formats/huggingface/module_names.h"

#include <fnmatch.h>

#include <boost/algorithm/string.hpp>
#include <regex>

#include "sim/base/text.h"
#include "sim/input/formats/document/near_miss.h"

namespace tilesim {
namespace {

// Lists the maps of one layer's parts.
class LayerModules {
 public:
  LayerModules(const ModelKeys& keys, std::size_t layer,
               const std::function<void(const FusedModules&)>& visit)
      : keys_(keys), layer_(fmt::format("layers.{}.", layer)), visit_(visit) {}

  void operator()(const AttentionPart& part) const {
    const Parents parent{ModuleNames{keys_.trait("attention_module", "self_attn")}};
    if (!part.latent) {
      if (keys_.has_trait("fused_modules")) {
        add("qkv_proj", parent, {{"qkv_proj"}});
      } else {
        add("qkv_proj", parent,
            {{"q_proj", "qkv_proj"},
             {"k_proj", "qkv_proj"},
             {part.keys_are_values ? "k_proj" : "v_proj", "qkv_proj"}});
      }
      add("attention_gate", parent, {{"g_proj"}});
    } else {
      const bool has_rank = part.latent->queries > 0;
      add("qkv_a_proj", parent,
          {{"kv_a_proj_with_mqa", "fused_qkv_a_proj"},
           {has_rank ? "q_a_proj" : "kv_a_proj_with_mqa", "fused_qkv_a_proj"}});
      add("q_b_proj", parent, {{has_rank ? "q_b_proj" : "q_proj"}});
      add("kv_b_proj", parent, {{"kv_b_proj"}});
    }
    add("o_proj", parent, {{"o_proj"}});
    if (!part.indexer) return;
    add("indexer.q_proj", parent, {{"indexer.wq_b", "indexer.q_proj", "index_q_proj"}});
    add("indexer.k_proj", parent, {{"indexer.wk", "indexer.k_proj", "index_k_proj"}});
  }

  void operator()(const ScanPart& part) const {
    const Parents parent{{keys_.trait("scan_module")}};
    if (part.is_delta) {
      add("in_proj", parent, {{"in_proj_qkv", "in_proj_qkvz"}, {"in_proj_z", "in_proj_qkvz"}});
      add("in_proj_gates", parent, {{"in_proj_b", "in_proj_ba"}, {"in_proj_a", "in_proj_ba"}});
    } else {
      add("in_proj", parent, {{"in_proj"}});
    }
    add("out_proj", parent, {{"out_proj"}});
  }

  void operator()(const MlpPart& part) const {
    add_mlp("", {{keys_.trait("mlp_module", "mlp")}}, part);
  }

  void operator()(const ExpertsPart& part) const {
    const std::string all = keys_.trait("experts_module", "mlp.experts");
    Parents experts;
    for (const std::int64_t expert : {std::int64_t{0}, part.count - 1})
      experts.push_back(
          {fmt::format("{}.{}", all, expert), all, fmt::format("{}.experts.{}", all, expert)});
    add_mlp("experts.", experts, part.each);
    if (part.shared)
      add_mlp("shared_expert.", {{keys_.trait("shared_module", "mlp.shared_experts")}},
              *part.shared);
    if (part.latent_size == 0) return;
    add("experts.latent_in", {{keys_.trait("mlp_module")}}, {{"fc1_latent_proj"}});
    add("experts.latent_out", {{keys_.trait("mlp_module")}}, {{"fc2_latent_proj"}});
  }

 private:
  using Parents = std::vector<ModuleNames>;

  void add_mlp(const std::string& kind, const Parents& parents, const MlpPart& part) const {
    if (!part.is_gated) {
      add(kind + "up_proj", parents, {{"up_proj"}});
    } else if (keys_.has_trait("fused_modules")) {
      add(kind + "gate_up_proj", parents, {{"gate_up_proj"}});
    } else {
      add(kind + "gate_up_proj", parents,
          {{"gate_proj", "gate_up_proj", "w1"}, {"up_proj", "gate_up_proj", "w3"}});
    }
    add(kind + "down_proj", parents, {{"down_proj", "w2"}});
  }

  // Each child is a list of one module's names.
  void add(const std::string& op, const Parents& parents,
           std::initializer_list<std::initializer_list<const char*>> children) const {
    FusedModules map{layer_ + op};
    for (const ModuleNames& parent : parents) {
      for (const auto& child : children) map.modules.push_back(names_of(parent, child));
    }
    visit_(map);
  }

  ModuleNames names_of(const ModuleNames& parent, std::initializer_list<const char*> child) const {
    ModuleNames names;
    for (const char* model :
         {"model.", "model.language_model.", "language_model.model.", "backbone."}) {
      for (const std::string& outer : parent) {
        for (const char* inner : child)
          names.push_back(fmt::format("{}{}{}.{}", model, layer_, outer, inner));
      }
    }
    return names;
  }

  const ModelKeys& keys_;
  std::string layer_;
  const std::function<void(const FusedModules&)>& visit_;
};

// Tools write whole paths, with many names that tilesim has no use for. People write single words.
void require_no_misspelt_module(const Field& entry, const std::string& name) {
  static const ModuleNames kWords{
      "self_attn",    "q_proj",       "k_proj",    "v_proj",    "o_proj",        "qkv_proj",
      "g_proj",       "in_proj",      "in_proj_a", "in_proj_b", "in_proj_z",     "in_proj_ba",
      "out_proj",     "eh_proj",      "q_a_proj",  "q_b_proj",  "kv_b_proj",     "gate_proj",
      "up_proj",      "gate_up_proj", "down_proj", "experts",   "shared_expert", "shared_experts",
      "share_expert", "gate",         "lm_head",   "proj"};
  if (name.find('.') != std::string::npos) return;
  if (const auto meant = near_miss(name, kWords))
    entry.fail("the model has no module '{}'; did you mean '{}'?", name, *meant);
}

}  // namespace

void for_each_linear_map(const LlmModel& model, const ModelKeys& keys,
                         const std::function<void(const FusedModules&)>& visit) {
  for (std::size_t layer = 0; layer < model.layers.size(); ++layer) {
    for (const ResidualBlock& block : model.layers[layer])
      std::visit(LayerModules(keys, layer, visit), block.part);
  }
}

void ModuleSet::add(const Field& entry, Wildcards wildcards) {
  const std::string stated = boost::trim_copy(entry.text());
  // Every module's name is in lower case. In a regular expression, case has a meaning of its own.
  std::string text = boost::to_lower_copy(stated);
  if (text.starts_with("re:")) return add_regex(entry, stated.substr(3));
  if (text.find_first_of("*?[(|^$+\\") == std::string::npos) {
    if (text.ends_with(".weight")) boost::erase_last(text, ".weight");
    boost::trim_if(text, boost::is_any_of("."));
    require_no_misspelt_module(entry, text);
    names_.insert(text);
  } else if (wildcards == Wildcards::kGlob || text.starts_with('*')) {
    const std::string start = text.substr(0, text.find_first_of("*?[\\"));
    patterns_.emplace_back([text, start, inside = text + ".*"](const std::string& module) {
      return module.starts_with(start) && (fnmatch(text.c_str(), module.c_str(), 0) == 0 ||
                                           fnmatch(inside.c_str(), module.c_str(), 0) == 0);
    });
  } else {
    add_regex(entry, stated);
  }
}

void ModuleSet::add_name(const std::string& name) {
  names_.insert(boost::to_lower_copy(boost::trim_copy(name)));
}

void ModuleSet::add_regex(const Field& place, const std::string& pattern) try {
  constexpr std::size_t kLongestPattern = 2000;  // the library compiles it by recursion
  if (pattern.size() > kLongestPattern)
    place.fail("the pattern passes the limit of {} letters; split it", kLongestPattern);
  patterns_.emplace_back([regex = std::regex(pattern)](const std::string& module) {
    return std::regex_search(module, regex, std::regex_constants::match_continuous);
  });
} catch (const std::regex_error& error) {
  place.fail("cannot read '{:.100}' as a regular expression: {}; list the modules by name", pattern,
             error.what());
}

bool ModuleSet::contains(const ModuleNames& module) const {
  return std::ranges::any_of(module, [&](const std::string& name) { return matches(name); });
}

bool ModuleSet::matches(const std::string& module) const {
  // Each run of whole parts: "mlp.gate" names a router, and no gate_proj.
  for (std::size_t first = 0; !names_.empty() && first < module.size();) {
    const std::string_view rest = std::string_view(module).substr(first);
    for (std::size_t end = 1; end <= rest.size(); ++end) {
      if ((end == rest.size() || rest[end] == '.') && names_.contains(rest.substr(0, end)))
        return true;
    }
    first = std::min(module.find('.', first), module.size()) + 1;
  }
  return std::ranges::any_of(patterns_, [&](const auto& pattern) { return pattern(module); });
}

}  // namespace tilesim
