#include "sim/ir/hardware/hardware.h"

namespace tilesim {

Bandwidth Hardware::chip_bandwidth() const {
  return cache ? cache->link.bandwidth : dram.bandwidth;
}

Bandwidth Hardware::bandwidth_of(MemoryId memory) const {
  return is_managed(memory) ? (*this)[memory].parameters.bandwidth() : chip_bandwidth();
}

}  // namespace tilesim
