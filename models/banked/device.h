#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tilesim {

enum class AddressField : std::uint8_t { kChannel, kRank, kBankGroup, kBank, kRow, kColumn };

// A DRAM and its controller. All times are in memory clocks.
struct DramDevice {
  std::int64_t channels = 0;
  std::int64_t ranks = 0;        // of a channel
  std::int64_t bank_groups = 0;  // of a rank
  std::int64_t banks_per_group = 0;
  std::int64_t rows = 0;        // of a bank
  std::int64_t page_bytes = 0;  // of a row
  std::int64_t burst_bytes = 0;
  std::int64_t burst_cycles = 0;
  // From the lowest address bit above the burst. It may omit a field of size one.
  std::vector<AddressField> mapping;

  // JEDEC's names without the t. _s holds between bank groups, _l within one.
  struct Timing {
    std::int64_t cl, cwl, rcd, rp, ras, rrd_s, rrd_l, faw, ccd_s, ccd_l, wtr_s, wtr_l, wr, rtp,
        rtrs, rfc;
    std::int64_t refi;  // 0: no refresh
  } timing{};

  // The look-ahead, in bursts: each channel's two queues, and the queue of each bank behind them.
  std::int64_t read_queue = 0;
  std::int64_t write_buffer = 0;
  std::int64_t bank_queue = 0;
};

// How many values the field takes.
std::int64_t size_of(AddressField field, const DramDevice& device);

// Why the device cannot be simulated, and the remedy.
std::optional<std::string> fault_of(const DramDevice& device);

}  // namespace tilesim
