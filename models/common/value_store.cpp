#include "models/common/value_store.h"

namespace tilesim {

void ValueStore::read(const Region& region, double* values) const {
  const auto found = allocations_.find(region.base);
  const std::span<const double> stored =
      found == allocations_.end() ? std::span<const double>{} : found->second;
  region.for_each_run([&](std::int64_t offset, std::int64_t length, std::int64_t position) {
    for (std::int64_t i = 0; i < length; ++i) {
      values[position + i] = offset + i < std::ssize(stored) ? stored[offset + i] : kMissingValue;
    }
  });
}

void ValueStore::write(const Region& region, const double* values) {
  region.for_each_run([&](std::int64_t offset, std::int64_t length, std::int64_t position) {
    std::copy_n(values + position, length,
                allocation(region.base, offset + length).begin() + offset);
  });
}

std::span<double> ValueStore::allocation(Address base, std::int64_t elements) {
  std::vector<double>& stored = allocations_[base];
  if (std::ssize(stored) < elements) stored.resize(elements, kMissingValue);
  return stored;
}

}  // namespace tilesim
