#include "sim/input/formats/config/config.h"

#include <algorithm>
#include <filesystem>

#include "sim/base/error.h"
#include "sim/base/files.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/input/formats/config/dtype_list.h"
#include "sim/input/formats/config/keys.h"
#include "sim/input/formats/config/migration.h"
#include "sim/input/formats/config/quantity.h"
#include "sim/input/formats/scalesim/architecture.h"
#include "sim/ir/hardware/memory_table.h"
#include "sim/ir/hardware/unit_table.h"

namespace tilesim {
namespace {

bool is_map(const Node& node) { return node.kind == Node::Kind::kMap; }

bool names_another_model(const Node& section, const Node& overlay) {
  const Node* before = section.find("model");
  const Node* after = overlay.find("model");
  return before != nullptr && after != nullptr && keyword(before->text) != keyword(after->text);
}

void merge(Node& base, const Node& overlay) {
  for (const Node& entry : overlay.children) {
    Node* existing = base.find(entry.key);
    if (existing == nullptr) {
      base.children.push_back(entry);
    } else if (is_map(*existing) && is_map(entry) && !names_another_model(*existing, entry)) {
      merge(*existing, entry);
    } else {
      *existing = entry;
    }
  }
}

// An inherited capacity would keep the sums in a memory of their own, whatever `overlay` says.
void reconcile_accumulators(Node& base, const Node& overlay) {
  Node* inherited = base.find("compute");
  const Node* own = overlay.find("compute");
  const Node* place = own != nullptr ? own->find("accumulators") : nullptr;
  if (inherited == nullptr || place == nullptr || keyword(place->text) != "scratchpad") return;
  std::erase_if(inherited->children,
                [](const Node& entry) { return keyword(entry.key) == "accumulator_capacity"; });
}

// Of whole configs. What `overlay` states also wins over other keys of `base` that would undo it.
void override_with(Node& base, const Node& overlay) {
  reconcile_dtypes(base, overlay);
  reconcile_accumulators(base, overlay);
  merge(base, overlay);
  // A model that is reset would otherwise differ from the default, and drop the keys beside it.
  for (Node& section : base.children) {
    std::erase_if(section.children, [](const Node& entry) {
      return keyword(entry.key) == "model" && entry.kind == Node::Kind::kNull;
    });
  }
}

// A map that has `value` at `path`.
Node nested(std::string_view path, Node value) {
  if (std::ranges::count(path, '.') >= limits::kNesting)
    refuse("--set: the key has too many parts");
  const std::size_t dot = path.find('.');
  Node map{.kind = Node::Kind::kMap, .source = value.source};
  map.children.push_back(dot == std::string_view::npos
                             ? std::move(value)
                             : nested(path.substr(dot + 1), std::move(value)));
  map.children[0].key = path.substr(0, dot);
  return map;
}

// They stand in keys, in schedules and in results.
std::vector<std::string> names_of_memories(const Field& section) {
  std::vector<std::string> taken{"name", "waiting"};
  for (const UnitRow& unit : units_of({})) taken.push_back(unit.name);
  for (const MemoryId memory : kCoreMemories) taken.push_back(row_of(memory, {}).name);
  std::vector<std::string> names;
  for (const Field& entry : section.entries()) {
    const std::string& name = names.emplace_back(keyword(entry.node().key));
    if (name.empty() || name.size() > 32 ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
      entry.fail("a memory's name has up to 32 letters, digits and underscores; choose another");
    if (std::ranges::count(taken, name) > 0)
      entry.fail("'{}' has a meaning of its own; choose another name, such as sram", name);
    if (!entry.is_map() && !entry.is_null())
      entry.fail("give each memory a name and its keys, as in {{sram: {{capacity: 2 MiB}}}}");
  }
  return names;
}

void require_known_keys(const Field& section, const std::string& prefix,
                        std::vector<std::string> names = {}) {
  const std::size_t first_setting = names.size();
  const std::string known_prefix = key_path_of(prefix);
  for (const ConfigKey& key : config_keys()) {
    if (!key.path.starts_with(known_prefix)) continue;
    const std::string_view rest = std::string_view(key.path).substr(known_prefix.size());
    const std::string name(rest.substr(0, rest.find('.')));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.size() == 1 && names[0] == kAnyName) names = names_of_memories(section);
  section.allow_keys(names);
  for (std::size_t i = first_setting; i < names.size(); ++i) {
    const std::optional<Field> entry = section.find(names[i]);
    if (entry && find_config_key(prefix + names[i]) == nullptr)
      require_known_keys(*entry, prefix + names[i] + ".");
  }
}

// `null` removes what is inherited. YAML reads a section whose keys are all commented out, and a
// forgotten value, as null too.
void drop_blank_sections(Node& section, const std::string& prefix) {
  for (Node& entry : section.children) {
    const std::string path = prefix + keyword(entry.key);
    if (entry.blank && (find_config_key(path) != nullptr || path == "extends"))
      Field(entry, path)
          .fail("it has no value; give one, or `null` for the default, or remove the line");
    if (is_map(entry)) drop_blank_sections(entry, path + ".");
  }
  std::erase_if(section.children, [](const Node& entry) { return entry.blank; });
}

std::vector<Preset> named_by_stem(std::vector<Preset> files) {
  for (Preset& file : files) file.name = std::filesystem::path(file.name).stem();
  return files;
}

Node load_tree(const std::string& name, const std::filesystem::path& folder,
               ConfigSources& sources);

Node extended(Node own, const std::filesystem::path& folder, ConfigSources& sources) {
  const Field root(own);
  root.require_known_version();
  migrate_config(own, sources.notes);
  require_known_keys(root, "", {"version", "description", "extends"});
  drop_blank_sections(own, "");
  Node tree{.kind = Node::Kind::kMap, .source = own.source};
  if (const std::optional<Field> parent = root.find("extends")) {
    const std::string& name = parent->text();
    tree = at_place(parent->place(), [&] { return load_tree(name, folder, sources); });
  }
  std::erase_if(own.children, [](const Node& entry) {
    const std::string key = keyword(entry.key);
    return key == "extends" || key == "version" || key == "description" || key == "$schema";
  });
  override_with(tree, own);
  return tree;
}

Node load_tree(const std::string& name, const std::filesystem::path& folder,
               ConfigSources& sources) {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    if (keyword(preset.name) == keyword(name))
      return extended(parse_yaml(preset.text, "preset " + preset.name), {}, sources);
    names.push_back(preset.name);
  }
  const std::filesystem::path path = folder / name;
  std::error_code unusable;
  if (!std::filesystem::exists(path, unusable)) {
    if (name.ends_with("@0.1.0")) {
      refuse(
          "'{0}': the presets of 0.1.0 are gone; leave out the version, or save that machine with "
          "the old build, as in `tilesim presets {0} > old.yaml`, and pass the file",
          name);
    }
    refuse("'{}' is neither a preset nor a file; the presets are {}", path.string(),
           listed(names, names.size()));
  }
  const std::string identity = std::filesystem::weakly_canonical(path, unusable).string();
  if (std::ranges::count(sources.files, identity) > 0)
    refuse("'{}' extends itself, in a cycle; remove one `extends`", name);
  if (std::ssize(sources.files) > limits::kExtendsDepth)
    refuse("`extends` goes deeper than the limit of {} files", limits::kExtendsDepth);
  sources.files.push_back(identity);
  if (keyword(path.extension().string()) == ".cfg") {
    return read_scalesim_architecture(read_file(path, limits::kScaleSimConfigBytes), path.string(),
                                      sources.notes);
  }
  return extended(read_document(path), path.parent_path(), sources);
}

}  // namespace

const std::vector<Preset>& presets() {
  static const std::vector<Preset> all = named_by_stem({
#include "presets.inc"
  });
  return all;
}

Config::Config(std::string name, Node root) : name_(std::move(name)), root_(std::move(root)) {}

Config Config::load(const std::string& preset_or_path) {
  ConfigSources sources;
  Config config(preset_or_path, load_tree(preset_or_path, {}, sources));
  config.sources_ = std::move(sources);
  return config;
}

Config Config::from_yaml(std::string_view text, const std::string& name) {
  ConfigSources sources;
  Config config(name, extended(parse_yaml(text, name), {}, sources));
  config.sources_ = std::move(sources);
  return config;
}

// The assignments are gathered first, so that their order does not matter to a change of model.
Config Config::with(const std::vector<std::string>& assignments) const {
  Config changed = *this;
  Node overlay{.kind = Node::Kind::kMap};
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals + 1 == assignment.size()) {
      refuse("--set {}: expected key.path=VALUE, such as dma.buffers=3", assignment);
    }
    Node value = parse_yaml(assignment.substr(equals + 1), "--set");
    value.source = std::make_shared<std::string>("--set");
    forget_lines(value);
    std::string path = assignment.substr(0, equals);
    std::erase(path, ' ');
    Node one = nested(path, std::move(value));
    migrate_config(one, changed.sources_.notes);
    require_known_keys(Field(one), "");
    merge(overlay, one);
  }
  override_with(changed.root_, overlay);
  changed.assignments_.insert(changed.assignments_.end(), assignments.begin(), assignments.end());
  return changed;
}

Config Config::without_empty_memories() const {
  std::vector<std::string> paths{"cache", "weight_buffer"};
  if (const std::optional<Field> memories = find("memories")) {
    for (const Field& entry : memories->entries()) paths.push_back("memories." + entry.node().key);
  }
  Config rest = *this;
  for (const std::string& path : paths) {
    const std::optional<Field> capacity = find(path + ".capacity");
    if (capacity && is_zero_size(*capacity))
      merge(rest.root_, nested(path, {.kind = Node::Kind::kNull}));
  }
  return rest;
}

bool Config::has_place_for(const ConfigKey& key) const {
  if (key.section() == "memories") return false;  // Settings reads each by its own name
  if (key.section() == "cache") return find("cache").has_value();
  if (key.model.empty()) return !is_rate_of_unlisted_dtype(*this, key.path);
  const ConfigKey& model_key = *find_config_key(key.section() + ".model");
  const std::vector<std::string_view>& models = model_key.type.choices;
  const std::optional<Field> model = find(model_key.path);
  return key.model == (model ? models[model->choice(models)] : model_key.fallback.yaml);
}

Config Config::with_defaults() const {
  Config filled = *this;
  for (const ConfigKey& key : config_keys()) {
    const std::optional<Field> stated = filled.find(key.path);
    if (stated && !has_place_for(key)) {
      if (key.model.empty())
        stated->fail("compute.dtypes does not list it; add it there, or remove the rate");
      const std::string model = key.section() + ".model";
      stated->fail("belongs to model '{}', and {} is '{}'; set that too, or remove the key",
                   key.model, model, filled.find(model)->text());
    }
    if (!stated && !key.fallback.yaml.empty() && has_place_for(key))
      merge(filled.root_, nested(key.path, {.kind = Node::Kind::kScalar,
                                            .text = std::string(key.fallback.yaml)}));
  }
  return filled;
}

std::optional<Field> Config::find(std::string_view path) const {
  std::optional<Field> field(root_);
  for (std::size_t start = 0; field && start < path.size();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    field = field->find(path.substr(start, end - start));
    start = end + 1;
  }
  return field;
}

std::string Config::to_yaml() const {
  return fmt::format("version: {}\n{}", kFormatVersion, tilesim::to_yaml(root_));
}

}  // namespace tilesim
