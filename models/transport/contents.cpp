#include "models/transport/contents.h"

#include <algorithm>

namespace tilesim {

void Contents::move_data(tlm::tlm_generic_payload& payload, const Access* access) {
  unsigned char* const data = payload.get_data_ptr();
  if (access != nullptr) {
    auto* const packed = reinterpret_cast<double*>(data);
    return payload.is_read() ? values.read(*access->region, packed)
                             : values.write(*access->region, packed);
  }
  for (std::size_t moved = 0; moved < payload.get_data_length();) {
    const std::uint64_t address = payload.get_address() + moved;
    unsigned char* const stored = &pages_[address / kPageBytes][address % kPageBytes];
    const std::size_t length =
        std::min(payload.get_data_length() - moved, kPageBytes - address % kPageBytes);
    std::copy_n(payload.is_read() ? stored : data + moved, length,
                payload.is_read() ? data + moved : stored);
    moved += length;
  }
}

}  // namespace tilesim
