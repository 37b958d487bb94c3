#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "models/common/region.h"
#include "sim/base/message.h"
#include "sim/base/text.h"
#include "sim/output/trace/exports/exports.h"

namespace tilesim {
namespace {

// Undoes PatternWriter.
class PatternReader {
 public:
  explicit PatternReader(const TraceFile& trace) : trace_(trace) {}

  const Region& region(std::int64_t pattern, Address address) {
    constexpr std::size_t kRemembered = 4096;
    if (recent_.size() > kRemembered) recent_.clear();
    const auto [known, is_new] = recent_.try_emplace(pattern);
    if (is_new) known->second = read(pattern);
    known->second.base = address;
    return known->second;
  }

 private:
  Region read(std::int64_t pattern) const {
    using nlohmann::json;
    const json row =
        trace_.objects(fmt::format("SELECT * FROM patterns WHERE id = {}", pattern)).at(0);
    Region region{.offset = row.at("skip"),
                  .run = row.at("run"),
                  .element_bits = row.at("element_bits"),
                  .tile_run = row.at("tile_run"),
                  .tile_rows = row.at("tile_rows")};
    const json levels = json::parse(row.at("levels").get<std::string>());
    const auto require = [](bool holds) {
      if (!holds) throw std::out_of_range("a pattern describes no transfer");
    };
    require(levels.size() <= Region::kMaxLevels && region.run > 0 && region.element_bits > 0 &&
            (region.tile_run == 0 || std::min(region.tile_run, region.tile_rows) > 0));
    auto elements = static_cast<double>(region.run);
    auto reach = static_cast<double>(region.offset + region.run);
    for (const json& level : levels) {
      const double count = level.at(0), stride = level.at(1);
      elements *= count;
      reach += count * std::abs(stride);
      require(count >= 1 && std::max(elements, reach) <= kLargestTraceFigure);
      region.repeat(level.at(0), level.at(1));
    }
    require(reach * region.element_bits <= kLargestTraceFigure);
    return region;
  }

  const TraceFile& trace_;
  std::unordered_map<std::int64_t, Region> recent_;
};

struct DramRequest {
  Address address;
  bool writes;
  std::int64_t clock;  // of the memory
};

// One request for each burst that a run touches, as the banked DRAM counts them.
template <class Format>
void export_requests(const TraceFile& trace, const ViewOptions& options, std::FILE* out,
                     Format&& format) {
  constexpr Bytes kUsualBurst(64);
  const std::int64_t burst = options.burst.value_or(trace.burst.value_or(kUsualBurst)).count();
  SQLite::Statement rows = trace.query(
      "SELECT pattern, address, kind IN ('store', 'write_back', 'receive'), start_cycle, "
      "dram_bytes FROM " +
          TraceFile::rows_of("transfers", options.selection) + " AND dram_bytes > 0",
      options.selection);
  PatternReader patterns(trace);
  std::int64_t requests = 0;
  std::int64_t moved = 0;
  while (rows.executeStep()) {
    DramRequest request{
        .writes = rows.getColumn(2).getInt() == 1,
        .clock = std::llround(Cycles(rows.getColumn(3).getDouble()) / trace.dram_clock)};
    moved += rows.getColumn(4).getInt64();
    patterns.region(rows.getColumn(0).getInt64(), rows.getColumn(1).getInt64())
        .for_each_span([&](Address first, Address end) {
          for (request.address = first - first % burst; request.address < end;
               request.address += burst, ++requests) {
            std::array<char, 64> line;
            fmt::print(out, "{}", std::string_view(line.data(), format(line.data(), request)));
          }
        });
  }
  if (requests * burst == moved) return;
  print_message("Note: {} of {} bytes make {} bytes, where the run's DRAM moved {}, since it {}.\n",
                counted(requests, "request"), burst, with_commas(requests * burst),
                with_commas(moved),
                trace.burst ? fmt::format("has bursts of {} bytes", trace.burst->count())
                            : "is flat and has no bursts");
}

}  // namespace

void export_dramsim3(const TraceFile& trace, const ViewOptions& options, std::FILE* out) {
  export_requests(trace, options, out, [](char* line, const DramRequest& request) {
    return fmt::format_to(line, FMT_COMPILE("0x{:X} {} {}\n"), request.address,
                          request.writes ? "WRITE" : "READ", request.clock);
  });
}

void export_ramulator(const TraceFile& trace, const ViewOptions& options, std::FILE* out) {
  export_requests(trace, options, out, [](char* line, const DramRequest& request) {
    return fmt::format_to(line, FMT_COMPILE("{} 0x{:X}\n"), request.writes ? "ST" : "LD",
                          request.address);
  });
}

}  // namespace tilesim
