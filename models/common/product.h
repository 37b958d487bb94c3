#pragma once

#include <cstdint>

namespace tilesim {

// The size of a matrix product: [m, k] times [k, n].
struct Product {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  bool operator==(const Product&) const = default;
};

}  // namespace tilesim
