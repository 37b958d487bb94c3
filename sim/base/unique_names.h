#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "sim/base/text.h"

namespace tilesim {

// Makes the names of another tool's file distinct as keywords: a second `conv` becomes `conv.2`.
class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    for (std::int64_t& uses = uses_[keyword(wanted)]; !taken_.insert(keyword(name)).second;)
      name = fmt::format("{}.{}", wanted, ++uses + 1);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::int64_t> uses_;
};

}  // namespace tilesim
