#pragma once

#include "models/banked/banked_timing.h"

namespace tilesim {

// One channel with four groups of two banks, and times that are easy to tell apart in a sum. The
// limits between commands start loose, so that each test tightens the one that it checks.
inline DramDevice small_device() {
  using enum AddressField;
  return {.channels = 1,
          .ranks = 1,
          .bank_groups = 4,
          .banks_per_group = 2,
          .rows = 64,
          .page_bytes = 8192,
          .burst_bytes = 64,
          .burst_cycles = 4,
          .mapping = {kColumn, kBankGroup, kBank, kRow, kRank, kChannel},
          .timing = {.cl = 20,
                     .cwl = 15,
                     .rcd = 10,
                     .rp = 12,
                     .ras = 30,
                     .rrd_s = 1,
                     .rrd_l = 1,
                     .faw = 0,
                     .ccd_s = 4,
                     .ccd_l = 4,
                     .wtr_s = 3,
                     .wtr_l = 9,
                     .wr = 17,
                     .rtp = 6,
                     .rtrs = 2,
                     .rfc = 200,
                     .refi = 0},
          .read_queue = 32,
          .write_buffer = 32,
          .bank_queue = 8};
}

// Address steps of that device.
inline constexpr Address kNextGroup = 8192;
inline constexpr Address kNextBank = 4 * kNextGroup;
inline constexpr Address kNextRow = 2 * kNextBank;
inline constexpr Address kNextRank = 64 * kNextRow;

// Reads `count` bursts, `step` bytes apart.
inline BankedService read_bursts(BankedTiming& dram, Address first, std::int64_t count = 1,
                                 Address step = 64, double arrival = 0) {
  return dram.serve(Region::of_bytes(first, Bytes(64), count, Bytes(step)), Direction::kRead,
                    arrival);
}

inline BankedService write_burst(BankedTiming& dram, Address address, double arrival = 0) {
  return dram.serve(Region::of_bytes(address, Bytes(64)), Direction::kWrite, arrival);
}

}  // namespace tilesim
