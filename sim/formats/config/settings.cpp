#include "sim/formats/config/settings.h"

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/formats/config/keys.h"
#include "sim/formats/config/quantity.h"

namespace tilesim {

Settings::Settings(const Config& config)
    : config_(config.with_defaults()), clock_hz_(read_hertz(*config_.find("clock"))) {}

void Settings::fail(const std::string& message) const {
  refuse("hardware '{}': {}", config_.name(), message);
}

std::optional<Field> Settings::require(const std::string& path) {
  std::optional<Field> field = config_.find(path);
  if (!field) missing_.push_back(path);
  return field;
}

std::int64_t Settings::count(const std::string& path, std::int64_t most, std::int64_t least) {
  const std::optional<Field> field = require(path);
  return field ? field->integer(least, most) : 1;
}

double Settings::number(const std::string& path) {
  const std::optional<Field> field = require(path);
  return field ? field->number(1 / limits::kFigure, limits::kFigure) : 1;
}

bool Settings::flag(const std::string& path) {
  const std::optional<Field> field = require(path);
  return field && field->flag();
}

std::size_t Settings::choice(const std::string& path) {
  const std::optional<Field> field = require(path);
  return field ? field->choice(find_config_key(path)->choices) : 0;
}

bool Settings::is(const std::string& path, std::string_view word) {
  return find_config_key(path)->choices[choice(path)] == word;
}

Bytes Settings::size(const std::string& path) {
  const std::optional<Field> field = require(path);
  return field ? read_size(*field) : Bytes(1);
}

Cycles Settings::time(const std::string& path) {
  const std::optional<Field> field = require(path);
  return field ? read_time(*field, clock_hz_) : Cycles(0);
}

Bandwidth Settings::bandwidth(const std::string& path) {
  const std::optional<Field> field = require(path);
  return field ? read_bandwidth(*field, clock_hz_) : kUnlimited;
}

}  // namespace tilesim
