#pragma once

#include <string_view>

namespace tilesim {

struct DType {
  std::string_view name;  // empty where the workload names none
  int bits = 16;
  int accumulator_bits = 16;

  // Refuses an unknown name. Takes the usual other spellings: float32, fp16, bfloat16, i8.
  static DType named(std::string_view name);
  // The contest's kind of element, whose accumulators are no wider than it is.
  static DType unnamed(int bits) { return {"", bits, bits}; }
};

}  // namespace tilesim
