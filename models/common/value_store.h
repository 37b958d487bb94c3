#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "models/common/region.h"

namespace tilesim {

// What a read finds where no value was put. It is finite, so that it survives into a result.
inline constexpr double kMissingValue = -1234.5;

// The contents of a memory, as one real number for each element, whatever its width. Each
// Region::base is an allocation of its own.
class ValueStore {
 public:
  // `values` is the packed copy of the region.
  void read(const Region& region, double* values) const;
  void write(const Region& region, const double* values);

  // The allocation, grown to at least `elements`.
  std::span<double> allocation(Address base, std::int64_t elements = 0);
  void erase(Address base) { allocations_.erase(base); }

 private:
  std::unordered_map<Address, std::vector<double>> allocations_;
};

}  // namespace tilesim
