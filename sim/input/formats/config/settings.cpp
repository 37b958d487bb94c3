#include "sim/input/formats/config/settings.h"

#include "sim/base/error.h"
#include "sim/base/text.h"

namespace tilesim {

Settings::Settings(const Config& config, std::string_view prefix)
    : config_(config.without_empty_memories().with_defaults()) {
  const KeyRows rows = key_rows(values_);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const ConfigKey& key = config_keys()[index];
    const auto& read = rows[index].value.read;
    if (!read || (!key.path.starts_with(prefix) && key.path != "clock")) continue;
    if (const std::optional<Field> field = value_of(key)) {
      read(*field, values_.hardware.clock_hz);
    } else if (key.fallback.is_required && config_.has_place_for(key)) {
      missing_.push_back(key.path);
    }
  }
  if (prefix.empty() && has("memories")) read_memories();
}

void Settings::read_memories() {
  Hardware& hardware = values_.hardware;
  for (const Field& entry : at("memories").entries()) {
    if (entry.is_null()) continue;
    if (hardware.managed.size() == kMostManagedMemories)
      entry.fail("the limit is {} memories; remove one", kMostManagedMemories);
    ManagedMemorySpec& memory = hardware.managed.emplace_back();
    memory.name = keyword(entry.node().key);
    for (const KeyRow& row : memory_keys(memory, memory.name)) {
      if (has(row.path) && row.value.read) row.value.read(at(row.path), hardware.clock_hz);
      if (!has(row.path) && row.fallback.is_required) missing_.push_back(row.path);
    }
    if (memory.shared_by > 0)
      memory.parameters.banks = static_cast<int>(ceil_div(hardware.cores, memory.shared_by));
  }
}

std::optional<Field> Settings::value_of(const ConfigKey& key) const {
  std::optional<Field> field = config_.find(key.path);
  if (field || key.fallback.other_key.empty()) return field;
  return value_of(*find_config_key(key.fallback.other_key));
}

std::optional<double> Settings::price(std::string_view path) const {
  if (!has(path)) return std::nullopt;
  return read_price(at(path), find_config_key(path)->type.dimension);
}

void Settings::fail(const std::string& message) const {
  refuse("hardware '{}': {}", config_.name(), message);
}

}  // namespace tilesim
