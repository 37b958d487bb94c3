#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "models/banked/device.h"

namespace tilesim {

// Finds where a burst lies from its number, which is its address over the burst size. Bits above
// the capacity belong to no field, so addresses wrap.
class AddressMap {
 public:
  explicit AddressMap(const DramDevice& device) {
    const auto bits = [&](AddressField field) {
      return std::countr_zero<std::uint64_t>(size_of(field, device));
    };
    int shift = 0;
    for (const AddressField field : device.mapping) {
      int place = 0;  // in the number that it is part of
      if (field == kBankGroup) place = bits(kBank);
      if (field == kRank) place = bits(kBank) + bits(kBankGroup);
      fields_[static_cast<std::size_t>(field)] = {
          static_cast<unsigned>(shift - place),
          static_cast<std::uint32_t>(size_of(field, device) - 1) << place};
      shift += bits(field);
    }
  }

  int channel(std::int64_t burst) const { return value(kChannel, burst); }
  std::int32_t row(std::int64_t burst) const { return value(kRow, burst); }

  // Numbered through its channel: by rank, then by group.
  int bank(std::int64_t burst) const {
    return value(kRank, burst) | value(kBankGroup, burst) | value(kBank, burst);
  }

 private:
  using enum AddressField;

  struct Bits {
    unsigned rotation;
    std::uint32_t mask;
  };

  int value(AddressField field, std::uint64_t burst) const {
    const Bits& bits = fields_[static_cast<std::size_t>(field)];
    return static_cast<int>(std::rotr(burst, static_cast<int>(bits.rotation % 64)) & bits.mask);
  }

  std::array<Bits, 6> fields_{};
};

}  // namespace tilesim
