#include "sim/input/formats/huggingface/quantisation_methods.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <map>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/input/formats/huggingface/llm_keys.h"
#include "sim/ir/workload/encoding.h"

namespace tilesim {
namespace {

DType narrow_dtype(const Field& bits) {
  const std::int64_t width = bits.integer(1, 64);
  if (width != 4 && width != 8) bits.fail("{} bits are not modelled; only 4 and 8 are", width);
  return DType::named(width == 4 ? "int4" : "int8");
}

// Files write -1, or nothing, for one scale in each output channel.
std::int64_t group_size_in(const Field& section, std::int64_t otherwise) {
  const std::optional<Field> size = section.find("group_size");
  return size ? std::max<std::int64_t>(size->integer(-1, limits::kLlmSize), 0) : otherwise;
}

std::vector<Field> items_at(const Field& section, std::string_view key) {
  return section.find(key) ? section.at(key).items() : std::vector<Field>{};
}

void refuse_if_on(const Field& section, std::string_view key, std::string_view meaning) {
  if (is_switched_on(section, key))
    section.at(key).fail("it stands for {}, which tilesim does not model", meaning);
}

bool has_word(const Field& field, std::string_view word) {
  return keyword(boost::trim_copy(field.text())) == word;
}

bool is_linear_class(const Field& target) { return has_word(target, "linear"); }

// Zeros that are stored, and follow no pattern, change nothing.
std::optional<PrunedModules> read_pruning(const Field& section) {
  const std::optional<Field> structure = section.find("sparsity_structure");
  if (!structure || has_word(*structure, "unstructured") || has_word(*structure, "0:0")) {
    if (!section.find("format") || has_word(section.at("format"), "dense")) return std::nullopt;
    section.fail(
        "sparsity with no N:M pattern is not modelled; remove it to run the model as dense");
  }
  PrunedModules pruned{
      at_place(structure->place(), [&] { return parse_sparsity(structure->text()); })};
  for (const Field& entry : items_at(section, "ignore")) pruned.skipped.add(entry);
  const std::vector<Field> targets = items_at(section, "targets");
  if (targets.empty() || std::ranges::any_of(targets, is_linear_class)) return pruned;
  pruned.modules.emplace();
  for (const Field& target : targets) pruned.modules->add(target);
  return pruned;
}

// `keys` are those of one method. Quantisers borrow each other's names for what they leave out.
Quantisation start_reading(const Field& section, std::vector<std::string> keys,
                           ModuleSet::Wildcards wildcards = ModuleSet::Wildcards::kRegex) {
  Quantisation result;
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules",
                          "llm_int8_skip_modules"}) {
    for (const Field& entry : items_at(section, key)) result.skipped.add(entry, wildcards);
    keys.emplace_back(key);
  }
  keys.insert(keys.end(),
              {"quant_method", "method", "format", "checkpoint_format", "sparsity_config"});
  section.refuse_misspelt_keys(keys);
  refuse_if_on(section, "extra_config", "AutoRound's format for each module");
  for (const char* key : {"format", "checkpoint_format"}) {
    const std::optional<Field> format = section.find(key);
    if (format && format->text().find("24") != std::string::npos)
      result.pruned = PrunedModules{{2, 4}};
  }
  if (is_switched_on(section, "sparsity_config"))
    result.pruned = read_pruning(section.at("sparsity_config"));
  return result;
}

ModuleSet only_the_head(const Field& place) {
  ModuleSet head;
  head.add_regex(place, "lm_head");
  return head;
}

Quantisation read_awq(const Field& section) {
  Quantisation result = start_reading(section, {"bits", "group_size", "zero_point"});
  result.rules.push_back({.format = {.weights = narrow_dtype(section.at("bits")),
                                     .group_size = group_size_in(section, 128),
                                     .has_zero_points = flag_or(section, "zero_point", true)}});
  return result;
}

LinearFormat with_gptq_keys(const Field& section, LinearFormat format) {
  if (section.find("bits")) format.weights = narrow_dtype(section.at("bits"));
  format.group_size = group_size_in(section, *format.group_size);
  format.has_zero_points = !flag_or(section, "sym", !format.has_zero_points);
  return format;
}

Quantisation read_gptq(const Field& section) {
  Quantisation result = start_reading(
      section, {"bits", "group_size", "sym", "lm_head", "dynamic", "modules_in_block_to_quantize"});
  const LinearFormat format =
      with_gptq_keys(section, {.weights = narrow_dtype(section.at("bits")), .group_size = 128});
  // Each key is a pattern: of modules to leave out after "-:", or else of those that differ.
  for (const Field& entry :
       section.find("dynamic") ? section.at("dynamic").entries() : std::vector<Field>{}) {
    const std::string& key = entry.node().key;
    const bool skips = key.starts_with("-:");
    QuantisationRule rule{ModuleSet()};
    rule.modules->add_regex(entry, key.substr(skips || key.starts_with("+:") ? 2 : 0));
    if (!skips) {
      entry.refuse_misspelt_keys({"bits", "group_size", "sym"});
      rule.format = with_gptq_keys(entry, format);
    }
    result.rules.push_back(std::move(rule));
  }
  if (flag_or(section, "lm_head", false)) result.rules.push_back({only_the_head(section), format});
  QuantisationRule rest{.format = format};
  for (const Field& stage : items_at(section, "modules_in_block_to_quantize")) {
    if (!rest.modules) rest.modules.emplace();
    for (const Field& entry : stage.is_list() ? stage.items() : std::vector{stage})
      rest.modules->add(entry);
  }
  result.rules.push_back(std::move(rest));
  return result;
}

Quantisation read_fp8(const Field& section) {
  Quantisation result =
      start_reading(section, {"weight_block_size", "activation_scheme", "kv_cache_scheme",
                              "modules_to_convert", "dequantize", "store_dtype"});
  refuse_if_on(section, "modules_to_convert", "quantised modules other than linear maps");
  if (const auto stored = section.find("store_dtype"); stored && !has_word(*stored, "fp8"))
    stored->fail("weights that are stored in another dtype are not modelled; give --weight-dtype");
  if (section.find("kv_cache_scheme")) result.cache = DType::named("fp8");
  const DType dtype = DType::named(keyword(section.at("quant_method").text()) == "mxfp8" ? "mxfp8"
                                   : section.find("weight_block_size") ? "fp8_block"
                                                                       : "fp8");
  static constexpr std::array<std::string_view, 2> kSchemes{"dynamic", "static"};
  const std::optional<Field> scheme = section.find("activation_scheme");
  if (!flag_or(section, "dequantize", false)) {
    result.rules.push_back(
        {.format = {.weights = dtype,
                    .inputs = dtype,
                    .scales_each_token = !scheme || scheme->choice(kSchemes) == 0}});
  }
  return result;
}

Quantisation read_mxfp4(const Field& section) {
  Quantisation result = start_reading(section, {"dequantize"});
  if (!flag_or(section, "dequantize", false))
    result.rules.push_back({.format = {DType::named("mxfp4")}});
  return result;
}

Quantisation read_bitsandbytes(const Field& section) {
  Quantisation result = start_reading(
      section, {"load_in_4bit", "_load_in_4bit", "load_in_8bit", "_load_in_8bit",
                "bnb_4bit_use_double_quant", "bnb_4bit_compute_dtype", "llm_int8_has_fp16_weight"});
  refuse_if_on(section, "llm_int8_has_fp16_weight", "weights that are quantised at every pass");
  LinearFormat format{.weights = DType::named("int8"), .group_size = 0};
  if (flag_or(section, "load_in_4bit", flag_or(section, "_load_in_4bit", false))) {
    const bool has_narrow_scales = flag_or(section, "bnb_4bit_use_double_quant", false);
    format = {.weights = DType::named("int4"),
              .group_size = 64,
              .group_scales = DType::named(has_narrow_scales ? "int8" : "f32")};
    if (const auto compute = section.find("bnb_4bit_compute_dtype"))
      format.inputs = at_place(compute->place(), [&] { return DType::named(compute->text()); });
  }
  result.rules.push_back({.format = format});
  // A list of its own replaces the usual one, which has the head.
  if (section.find("llm_int8_skip_modules"))
    result.rules.push_back({only_the_head(section), format});
  return result;
}

bool is_float_scheme(const Field& scheme) {
  static constexpr std::array<std::string_view, 2> kTypes{"int", "float"};
  return scheme.find("type") && scheme.at("type").choice(kTypes) == 1;
}

DType scheme_dtype(const Field& scheme) {
  scheme.refuse_misspelt_keys({"num_bits", "type", "group_size", "symmetric", "block_structure"});
  const DType integer = narrow_dtype(scheme.at("num_bits"));
  if (!is_float_scheme(scheme)) return integer;
  constexpr std::int64_t kMxBlock = 32;
  const std::int64_t group = group_size_in(scheme, 0);
  if (integer.bits == 4) return DType::named(group == kMxBlock ? "mxfp4" : "nvfp4");
  return DType::named(group == kMxBlock                ? "mxfp8"
                      : scheme.find("block_structure") ? "fp8_block"
                                                       : "fp8");
}

LinearFormat group_format(const Field& group) {
  group.refuse_misspelt_keys({"targets", "weights", "input_activations", "output_activations"});
  refuse_if_on(group, "output_activations", "quantised results of linear maps");
  const Field weights = group.at("weights");
  LinearFormat format{.weights = scheme_dtype(weights),
                      .group_size = group_size_in(weights, 0),
                      .has_zero_points = !flag_or(weights, "symmetric", true)};
  if (const auto scales = weights.find("scale_dtype");
      scales && scales->text().find('8') != std::string::npos)
    format.group_scales = DType::named("fp8");
  if (const auto inputs = group.find("input_activations")) {
    format.inputs = scheme_dtype(*inputs);
    format.scales_each_token = is_switched_on(*inputs, "dynamic");
  }
  return format;
}

// Model Optimizer may write a dtype's name in place of a scheme.
std::optional<DType> cache_in(const Field& section, std::string_view key) {
  static constexpr std::array<std::string_view, 4> kCaches{"fp8", "int8", "nvfp4", "none"};
  const std::optional<Field> scheme = section.find(key);
  if (!scheme) return std::nullopt;
  if (!scheme->is_map()) {
    const std::string_view name = kCaches[scheme->choice(kCaches)];
    return name == "none" ? std::nullopt : std::optional(DType::named(name));
  }
  const DType dtype = scheme_dtype(*scheme);
  if (!dtype.is_block_scaled() && (dtype.bits < 8 || group_size_in(*scheme, 0) > 0))
    scheme->fail(
        "a cache with scales for groups of values is not modelled; remove it, and give "
        "--cache-dtype");
  return dtype;
}

// A group that names a module holds before one that names its class.
void add_config_groups(const Field& section, Quantisation& result) {
  std::vector<QuantisationRule> by_class;
  for (const Field& group : section.find("config_groups") ? section.at("config_groups").entries()
                                                          : std::vector<Field>{}) {
    QuantisationRule rule{ModuleSet(), group_format(group)};
    if (!group.find("targets")) by_class.push_back({.format = rule.format});
    for (const Field& target : items_at(group, "targets")) {
      const std::string& name = target.text();
      if (is_linear_class(target)) {
        by_class.push_back({.format = rule.format});
      } else if (std::isupper(static_cast<unsigned char>(name[0])) != 0) {
        target.fail("quantised modules of the class '{:.60}' are not modelled; only Linear is",
                    name);
      } else {
        rule.modules->add(target);
      }
    }
    result.rules.push_back(std::move(rule));
  }
  result.rules.insert(result.rules.end(), by_class.begin(), by_class.end());
}

Quantisation read_compressed_tensors(const Field& section) {
  Quantisation result =
      start_reading(section, {"config_groups", "kv_cache_scheme", "transform_config"});
  refuse_if_on(section, "transform_config", "rotations of the activations");
  result.cache = cache_in(section, "kv_cache_scheme");
  add_config_groups(section, result);
  return result;
}

// Of a section with a `quant_algo`.
LinearFormat modelopt_format(const Field& section) {
  struct Algorithm {
    std::string_view name, weights, inputs;
    std::int64_t group_size = 0;
  };
  static constexpr auto kAlgorithms =
      std::to_array<Algorithm>({{"FP8", "fp8", "fp8"},
                                {"FP8_PER_CHANNEL_PER_TOKEN", "fp8", "fp8"},
                                {"FP8_PB_WO", "fp8_block", "fp8_block"},
                                {"FP8_BLOCK_SCALES", "fp8_block", "fp8_block"},
                                {"MXFP8", "mxfp8", "mxfp8"},
                                {"W8A8_SQ_PER_CHANNEL", "int8", "int8"},
                                {"W8A16", "int8", ""},
                                {"W4A16", "int4", ""},
                                {"W4A16_AWQ", "int4", "", 128},
                                {"W4A8_AWQ", "int4", "fp8", 128},
                                {"NVFP4", "nvfp4", "nvfp4"},
                                {"NVFP4_AWQ", "nvfp4", "nvfp4"},
                                {"W4A16_NVFP4", "nvfp4", ""},
                                {"W4A8_NVFP4_FP8", "nvfp4", "fp8"},
                                {"MXFP4", "mxfp4", "mxfp4"},
                                {"W4A16_MXFP4", "mxfp4", ""},
                                {"W4A8_MXFP4_FP8", "mxfp4", "fp8"},
                                {"W4A8_MXFP4_MXFP8", "mxfp4", "mxfp8"}});
  std::array<std::string_view, kAlgorithms.size()> names;
  std::ranges::transform(kAlgorithms, names.begin(), &Algorithm::name);
  const Algorithm& algorithm = kAlgorithms[section.at("quant_algo").choice(names)];
  LinearFormat format{
      .weights = DType::named(algorithm.weights),
      .group_size = algorithm.group_size == 0 ? 0 : group_size_in(section, algorithm.group_size),
      .has_zero_points = flag_or(section, "has_zero_point", false),
      .scales_each_token = algorithm.name.ends_with("PER_TOKEN")};
  if (!algorithm.inputs.empty()) format.inputs = DType::named(algorithm.inputs);
  return format;
}

// Modules with the same settings share a rule, since a file may list every expert.
void add_quantised_layers(const Field& layers, Quantisation& result) {
  std::map<std::string, QuantisationRule> rules;
  for (const Field& entry : layers.entries()) {
    std::string settings;
    for (const Node& setting : entry.node().children) settings += setting.key + setting.text;
    if (!rules.contains(settings)) rules[settings] = {ModuleSet(), modelopt_format(entry)};
    rules[settings].modules->add_name(entry.node().key);
  }
  for (auto& [settings, rule] : rules) result.rules.push_back(std::move(rule));
}

}  // namespace

Quantisation read_modelopt(const Field& section) {
  Quantisation result =
      start_reading(section,
                    {"quant_algo", "kv_cache_quant_algo", "kv_cache_scheme", "config_groups",
                     "group_size", "has_zero_point", "quantized_layers"},
                    ModuleSet::Wildcards::kGlob);
  result.cache = cache_in(
      section, section.find("kv_cache_quant_algo") ? "kv_cache_quant_algo" : "kv_cache_scheme");
  const std::optional<Field> algorithm = section.find("quant_algo");
  if (is_switched_on(section, "quantized_layers")) {
    add_quantised_layers(section.at("quantized_layers"), result);
  } else if (section.find("config_groups") &&
             (!algorithm || has_word(*algorithm, "mixed_precision"))) {
    add_config_groups(section, result);
  } else if (algorithm || section.node().find("quant_algo") == nullptr) {
    // A null says that only the cache is quantised.
    result.rules.push_back({.format = modelopt_format(section)});
  }
  return result;
}

Quantisation read_quantisation(const Field& section) {
  static constexpr std::array<std::string_view, 9> kMethods{
      "awq",          "gptq",    "fp8", "fbgemm_fp8", "mxfp8", "mxfp4", "compressed-tensors",
      "bitsandbytes", "modelopt"};
  static constexpr std::array kReaders{read_awq,
                                       read_gptq,
                                       read_fp8,
                                       read_fp8,
                                       read_fp8,
                                       read_mxfp4,
                                       read_compressed_tensors,
                                       read_bitsandbytes,
                                       read_modelopt};
  if (section.find("quant_algo")) return read_modelopt(section);
  return kReaders[section.at("quant_method").choice(kMethods)](section);
}

}  // namespace tilesim
