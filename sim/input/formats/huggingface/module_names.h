#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "sim/input/formats/huggingface/llm_keys.h"
#include "sim/input/llm/model.h"

namespace tilesim {

// The names that checkpoints and engines have for one module, such as
// "model.layers.3.self_attn.q_proj". The first is for messages.
using ModuleNames = std::vector<std::string>;

// One linear map of the forward pass, and the modules of the checkpoint that it fuses.
struct FusedModules {
  std::string op;  // "layers.3.qkv_proj"
  std::vector<ModuleNames> modules;
};

// Visits each linear map of the layers. The routers are none: engines do not quantise them. A
// layer's first and last experts stand for all.
void for_each_linear_map(const LlmModel& model, const ModelKeys& keys,
                         const std::function<void(const FusedModules&)>& visit);

// A list of modules, as quantisers write them: "down_proj", "model.layers.0", "re:.*gate$".
class ModuleSet {
 public:
  // What an entry with `*` or `[` is, if it does not start with `re:`.
  enum class Wildcards : std::uint8_t { kRegex, kGlob };

  // Refuses a near miss of a module's name.
  void add(const Field& entry, Wildcards wildcards = Wildcards::kRegex);
  void add_name(const std::string& name);
  // As Python's re.match, from the name's start. `place` is for a refusal.
  void add_regex(const Field& place, const std::string& pattern);

  // Whether it names the module, or one that holds it.
  bool contains(const ModuleNames& module) const;

 private:
  bool matches(const std::string& module) const;

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  // Files may list every expert of every layer, so plain names are looked up and not tried in turn.
  std::unordered_set<std::string, Hash, std::equal_to<>> names_;
  std::vector<std::function<bool(const std::string&)>> patterns_;
};

}  // namespace tilesim
