#pragma once

#include <string>
#include <vector>

#include "models/common/units.h"
#include "sim/formats/config/config.h"

namespace tilesim {

// A config's values by path, with defaults and units applied. A missing key is noted and read as
// a harmless value, so that one message can name all that are missing.
class Settings {
 public:
  explicit Settings(const Config& config);

  double clock_hz() const { return clock_hz_; }
  const std::vector<std::string>& missing() const { return missing_; }

  // For a fault of several keys together.
  [[noreturn]] void fail(const std::string& message) const;

  bool has(const std::string& path) const { return config_.find(path).has_value(); }
  std::optional<Field> require(const std::string& path);

  std::int64_t count(const std::string& path, std::int64_t most, std::int64_t least = 1);
  double number(const std::string& path);  // above 0
  bool flag(const std::string& path);
  // The index among the key's choices.
  std::size_t choice(const std::string& path);
  bool is(const std::string& path, std::string_view word);
  Bytes size(const std::string& path);
  Cycles time(const std::string& path);
  Bandwidth bandwidth(const std::string& path);

 private:
  Config config_;
  double clock_hz_;
  std::vector<std::string> missing_;
};

}  // namespace tilesim
