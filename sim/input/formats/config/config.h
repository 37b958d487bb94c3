#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/input/formats/document/field.h"

namespace tilesim {

struct ConfigKey;

struct Preset {
  std::string name;
  std::string_view text;
};

// The files of configs/, compiled in.
const std::vector<Preset>& presets();

struct ConfigSources {
  std::vector<std::string> files;  // the config's own, and those that it extends
  std::vector<std::string> notes;  // what was left out of another tool's file, or an older one
};

// A hardware config as the user stated it: `extends` and `--set` merged, and every key known.
class Config {
 public:
  // A preset's name, or else the path of a file of ours or of a SCALE-Sim .cfg.
  static Config load(const std::string& preset_or_path);
  static Config from_yaml(std::string_view text, const std::string& name);

  // Merges assignments `key.path=VALUE`, where VALUE is YAML. A null value removes the key.
  Config with(const std::vector<std::string>& assignments) const;
  // Without each memory that a machine may lack and whose capacity is 0.
  Config without_empty_memories() const;
  // With a value for each key that applies and has a default.
  Config with_defaults() const;
  // False for a key of another model, of a cache that is not there, or of a dtype that is not
  // listed.
  bool has_place_for(const ConfigKey& key) const;

  const std::string& name() const { return name_; }
  const std::vector<std::string>& files() const { return sources_.files; }
  const std::vector<std::string>& notes() const { return sources_.notes; }
  // What `with` has merged into it.
  const std::vector<std::string>& assignments() const { return assignments_; }
  std::optional<Field> find(std::string_view path) const;
  std::string to_yaml() const;

 private:
  Config(std::string name, Node root);

  std::string name_;
  Node root_;
  ConfigSources sources_;
  std::vector<std::string> assignments_;
};

}  // namespace tilesim
