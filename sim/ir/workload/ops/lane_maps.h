#pragma once

#include <optional>

#include "sim/ir/workload/ops/pointwise.h"

namespace tilesim {

// An op that multiplies each row by a factor, and then perhaps by a second operand. The factor may
// as well be applied after a linear map.
struct RowScaling {
  OperatorPtr statistic;  // of each row, in parts of `k`
  Formula apply;          // to a value and its row's statistic
};
std::optional<RowScaling> row_scaling_of(const Operator& rule);

}  // namespace tilesim
