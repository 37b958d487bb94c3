#pragma once

#include "models/common/parameters.h"

namespace tilesim {

// The cycles for which `count` equal products keep a systolic array busy.
Cycles systolic_cycles(const SystolicParameters& array, const Product& product, std::int64_t count);

// The part of those in which operands stream in, with no fill or drain.
Cycles systolic_streaming_cycles(const SystolicParameters& array, const Product& product,
                                 std::int64_t count);

// The busy cycles of a unit that runs whole instruction tiles.
Cycles mma_cycles(const Product& tile, double macs_per_cycle, const Product& product,
                  std::int64_t count);

// One of those two, by the unit's model. `tile` counts only for `mma`.
Cycles product_cycles(const ComputeParameters& unit, const Product& tile, const Product& product,
                      std::int64_t count);

}  // namespace tilesim
