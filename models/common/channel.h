#pragma once

#include <algorithm>

#include "models/common/parameters.h"
#include "models/common/records.h"

namespace tilesim {

// A bus that carries one transfer at a time, in order of arrival. The latency does not occupy it,
// so several transfers can be outstanding.
class Channel {
 public:
  explicit Channel(const LinkParameters& link) : link_(link) {}

  Service carry(Bytes bytes, Cycles arrival) {
    const Cycles start = std::max(arrival, free_);
    free_ = start + bytes / link_.bandwidth;
    return {start, free_, free_ + link_.latency, bytes};
  }

 private:
  LinkParameters link_;
  Cycles free_;
};

}  // namespace tilesim
