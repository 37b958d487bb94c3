#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/common/units.h"

namespace tilesim {

// Lower case, with '-' and ' ' as '_': the form in which keys and keywords are compared.
std::string keyword(std::string_view text);

// The one of `known` that is the fewest edits from `given`, or that `given` is short for.
std::optional<std::string> nearest(std::string_view given, const std::vector<std::string>& known,
                                   std::size_t most_edits);

// What to say after "unknown x": the nearest of `known` if one is near, or else the choices.
std::string suggestion(std::string_view given, const std::vector<std::string>& known);

// 1234567.8 as "1,234,567.8".
std::string with_commas(double value, int decimals = 0);
std::string with_commas(std::int64_t value);

// 1536 bytes as "1.5 KiB".
std::string readable(Bytes bytes);

// "1 step", "1,024 steps".
std::string counted(std::int64_t count, std::string_view noun);

// The first few of `items` with commas between them, and how many more there are.
std::string listed(const std::vector<std::string>& items, std::size_t most = 8);

}  // namespace tilesim
