#pragma once

#include <cstdint>
#include <vector>

#include "sim/search/group.h"

namespace tilesim {

// Sums and chains of these tell sets and lists apart, short of a one in 2^64 chance.
using Fingerprint = std::uint64_t;

Fingerprint fingerprint_of(std::uint64_t value);

// Networks repeat their layers. Groups that differ only in where their tensors lie get one
// fingerprint, and are tiled once.
class Likeness {
 public:
  explicit Likeness(const Workload& workload);

  // Of a group that is in order.
  Fingerprint of(const Group& group) const;

 private:
  const Workload& workload_;
  std::vector<Fingerprint> tensors_;
  std::vector<Fingerprint> ops_;
};

}  // namespace tilesim
