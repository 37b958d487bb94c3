#pragma once

#include <algorithm>
#include <bitset>
#include <cmath>
#include <vector>

#include "sim/ir/workload/operator.h"

// Folds of lanes. A lane is the values along the reduced axes, for one index of the others.
namespace tilesim {

using AxisSet = std::bitset<kMaxRank>;

AxisSet axis_set(const Shape& shape, const std::vector<std::int64_t>& axes);
int longest_axis(const AxisSet& axes, const Box& whole);
// Of `box` of the first operand.
Need lanes_need(const Box& box, const AxisSet& reduced);
// Of `each` for every element of `box`.
Work lanes_work(const Box& box, const VectorOps& each);

// log(exp(a) + exp(b)), with no overflow.
inline double log_of_sum(double a, double b) {
  const double larger = std::max(a, b);
  return std::isinf(larger) ? larger : larger + std::log1p(std::exp(std::min(a, b) - larger));
}

inline constexpr VectorOps kOneStep{.all = 1, .reductions = 1};
// A maximum, an exponential and a sum.
inline constexpr VectorOps kSoftmaxSteps{.all = 3, .exponentials = 1, .reductions = 2};

enum class Statistic : std::uint8_t { kMean, kMeanSquare, kLogSumExp };

// One value for each lane, with the reduced axes kept. `k` cuts the longest of them.
OperatorPtr statistic_rule(const Shape& input, const AxisSet& reduced, Statistic statistic);

}  // namespace tilesim
