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
  explicit AddressMap(const DramDevice& device)
      : bank_groups_(device.bank_groups), banks_per_group_(device.banks_per_group) {
    int shift = 0;
    for (const AddressField field : device.mapping) {
      const std::int64_t size = size_of(field, device);
      fields_[static_cast<std::size_t>(field)] = {shift, size - 1};
      shift += std::countr_zero<std::uint64_t>(size);
    }
  }

  std::int64_t channel(std::int64_t burst) const { return value(AddressField::kChannel, burst); }

  // Numbered through its channel: by rank, then by group.
  int bank(std::int64_t burst) const {
    const std::int64_t group =
        value(AddressField::kRank, burst) * bank_groups_ + value(AddressField::kBankGroup, burst);
    return static_cast<int>(group * banks_per_group_ + value(AddressField::kBank, burst));
  }

  std::int32_t row(std::int64_t burst) const {
    return static_cast<std::int32_t>(value(AddressField::kRow, burst));
  }

 private:
  struct Bits {
    int shift;
    std::int64_t mask;
  };

  std::int64_t value(AddressField field, std::int64_t burst) const {
    const Bits& bits = fields_[static_cast<std::size_t>(field)];
    return (burst >> bits.shift) & bits.mask;
  }

  std::array<Bits, 6> fields_{};
  std::int64_t bank_groups_, banks_per_group_;
};

}  // namespace tilesim
