#pragma once

#include <array>
#include <unordered_map>

#include "models/common/value_store.h"
#include "models/transport/memory_target.h"

namespace tilesim {

// What a memory holds: the values of strided accesses and, apart from them, the bytes of plain
// payloads, which read as zero until written.
class Contents {
 public:
  ValueStore values;

  void move_data(tlm::tlm_generic_payload& payload, const Access* access);

 private:
  static constexpr std::size_t kPageBytes = 4096;
  std::unordered_map<std::uint64_t, std::array<unsigned char, kPageBytes>> pages_;
};

}  // namespace tilesim
