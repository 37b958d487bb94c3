#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/formats/document/field.h"

namespace tilesim {

struct Preset {
  std::string name;
  std::string_view text;
};

// The files of configs/, compiled in.
const std::vector<Preset>& presets();

// A hardware config as the user stated it: `extends` and `--set` merged, and every key known.
class Config {
 public:
  // A preset's name, or else a path.
  static Config load(const std::string& preset_or_path);
  static Config from_yaml(std::string_view text, const std::string& name);

  // Merges assignments `key.path=VALUE`, where VALUE is YAML. A null value removes the key.
  Config with(const std::vector<std::string>& assignments) const;
  // With a value for each key that applies and has a default.
  Config with_defaults() const;

  const std::string& name() const { return name_; }
  // Its own, and those that it extends.
  const std::vector<std::string>& files() const { return files_; }
  std::optional<Field> find(std::string_view path) const;
  std::string to_yaml() const;

 private:
  Config(std::string name, Node root);

  std::string name_;
  Node root_;
  std::vector<std::string> files_;
};

}  // namespace tilesim
