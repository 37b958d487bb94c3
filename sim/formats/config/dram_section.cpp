#include "sim/formats/config/dram_section.h"

#include <array>

#include "sim/base/limits.h"
#include "sim/formats/config/quantity.h"

namespace tilesim {
namespace {

DramDevice::Timing read_timing_table(Settings& settings) {
  constexpr std::int64_t kLongest = 10'000'000;
  const auto clocks = [&](const char* name) {
    return settings.count(fmt::format("dram.timing.{}", name), kLongest, 0);
  };
  return {clocks("cl"),    clocks("cwl"),   clocks("rcd"), clocks("rp"),    clocks("ras"),
          clocks("rrd_s"), clocks("rrd_l"), clocks("faw"), clocks("ccd_s"), clocks("ccd_l"),
          clocks("wtr_s"), clocks("wtr_l"), clocks("wr"),  clocks("rtp"),   clocks("rtrs"),
          clocks("rfc"),   clocks("refi")};
}

std::vector<AddressField> read_mapping(Settings& settings) {
  static constexpr std::array<std::string_view, 6> kFields{"channel", "rank", "bank_group",
                                                           "bank",    "row",  "column"};
  std::vector<AddressField> mapping;
  const std::optional<Field> list = settings.require("dram.mapping");
  for (const Field& field : list ? list->items() : std::vector<Field>{})
    mapping.push_back(static_cast<AddressField>(field.choice(kFields)));
  return mapping;
}

DramDevice read_device(Settings& settings) {
  const auto count = [&](const char* name) {
    return settings.count(fmt::format("dram.{}", name), limits::kExtent);
  };
  return {.channels = count("channels"),
          .ranks = count("ranks"),
          .bank_groups = count("bank_groups"),
          .banks_per_group = count("banks_per_group"),
          .rows = count("rows"),
          .page_bytes = count("page_bytes"),
          .burst_bytes = count("burst_bytes"),
          .burst_cycles = count("burst_cycles"),
          .mapping = read_mapping(settings),
          .timing = read_timing_table(settings),
          .read_queue = count("read_queue"),
          .write_buffer = count("write_buffer"),
          .bank_queue = count("bank_queue")};
}

}  // namespace

DramParameters read_dram(Settings& settings, std::optional<Bandwidth> contest_bandwidth) {
  const Cycles latency = settings.time("dram.latency");
  if (settings.is("dram.model", "flat")) {
    const bool inherits = contest_bandwidth && !settings.has("dram.bandwidth");
    return {.bandwidth = inherits ? *contest_bandwidth : settings.bandwidth("dram.bandwidth"),
            .latency = latency,
            .streams = settings.count("dram.streams", limits::kCores)};
  }
  const DramDevice device = read_device(settings);
  const std::optional<Field> clock = settings.require("dram.clock");
  if (!settings.missing().empty()) return {};
  if (const std::optional<std::string> fault = fault_of(device)) settings.fail("dram: " + *fault);
  return DramParameters::banked(device, Cycles(settings.clock_hz() / read_hertz(*clock)), latency);
}

}  // namespace tilesim
