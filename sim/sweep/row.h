#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tilesim {

// The names are stored in databases. A crash may be the machine's fault, so it is tried again.
namespace point_status {
inline constexpr const char* kOk = "ok";
inline constexpr const char* kInvalid = "invalid";
inline constexpr const char* kRefused = "refused";
inline constexpr const char* kCrashed = "crashed";
}  // namespace point_status

// The numbers of a row. Those from kFirstResource on say how much hardware the point has.
enum class Metric : std::uint8_t {
  kAnalyticCycles,
  kSimulatedCycles,
  kSeconds,
  kSteps,
  kMatrixBusyCycles,
  kDramBusyCycles,
  kDramReadBytes,
  kDramWrittenBytes,
  kCoreCount,
  kClockHz,
  kPeakMacsPerCycle,
  kVectorLanes,
  kScratchpadBytes,
  kDramBytesPerSecond,
};
inline constexpr auto kFirstResource = static_cast<std::size_t>(Metric::kCoreCount);
inline constexpr std::array kMetricNames{"analytic_cycles",
                                         "simulated_cycles",
                                         "seconds",
                                         "steps",
                                         "matrix_busy_cycles",
                                         "dram_busy_cycles",
                                         "dram_read_bytes",
                                         "dram_written_bytes",
                                         "core_count",
                                         "clock_hz",
                                         "peak_macs_per_cycle",
                                         "vector_lanes",
                                         "scratchpad_bytes",
                                         "dram_bytes_per_second"};

struct Row {
  std::int64_t point = 0;
  std::string status = point_status::kOk;
  std::string reason;
  std::string schedule;  // the file's text, if it was searched for
  std::array<std::optional<double>, kMetricNames.size()> metrics;

  bool is_ok() const { return status == point_status::kOk; }
  std::optional<double>& operator[](Metric metric) {
    return metrics[static_cast<std::size_t>(metric)];
  }
  // Of a row that is ok.
  double at(Metric metric) const { return metrics[static_cast<std::size_t>(metric)].value_or(0); }
};

}  // namespace tilesim
