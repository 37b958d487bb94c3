#include "sim/page/timeline.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

namespace tilesim {
namespace {

// For one page. Together they keep its timelines below 3 MB.
constexpr std::size_t kPageSpans = 30'000;
constexpr std::size_t kPageBins = 16'384;
constexpr std::size_t kFewestBins = 512;

constexpr std::array kSeriesNames{"load", "store",   "dram",           "matrix",        "vector",
                                  "read", "written", "mean_occupancy", "peak_occupancy"};

// Whole multiples of a unit take a fifth of the text that real numbers do.
nlohmann::json levels_json(const std::vector<double>& levels) {
  const double unit = levels.empty() ? 0 : std::ranges::max(levels) / 9999;
  std::vector<std::int64_t> multiples;
  multiples.reserve(levels.size());
  for (const double level : levels) multiples.push_back(unit > 0 ? std::llround(level / unit) : 0);
  return {{"unit", unit}, {"levels", multiples}};
}

double to_thousandths(Cycles cycles) { return std::round(cycles.count() * 1000) / 1000; }

}  // namespace

Timeline::Timeline(const Workload& workload, const Hardware& hardware, Cycles expected,
                   std::size_t sharing)
    : workload_(workload), most_spans_(kPageSpans / sharing), cores_(hardware.cores) {
  const std::size_t half = std::max(kPageBins / sharing, kFewestBins) / 2;
  const Cycles width = std::max(expected, Cycles(1)) * (1.0 / static_cast<double>(half));
  series_.assign(kSeriesCount, TimeBins(2 * half, width));
  series_[kPeakOccupancy] = TimeBins(2 * half, width, TimeBins::Keep::kPeak);
}

void Timeline::begin_subgraph(std::size_t /*index*/, const SubgraphPlan& /*plan*/) {
  macs_.push_back(0);
}

void Timeline::on_busy(const BusyRecord& record) {
  if (record.unit != Unit::kDram) return;
  add({.lane = kDram,
       .core = record.core,
       .start = record.start,
       .end = record.end,
       .label = {record.id},
       .lost = std::accumulate(record.lost.begin(), record.lost.end(), Cycles(0))});
}

void Timeline::on_transfer(const TransferRecord& record) {
  add({record.direction == Direction::kRead ? kLoad : kStore, record.core, record.start,
       record.done, record.label, record.step, record.service.moved});
}

void Timeline::on_dram(const DramRecord& record) {
  const Service& service = record.service;
  if (service.end <= service.start) return;
  // The DRAM starts on an access while the data of the one before still flows.
  const Cycles start =
      dram_busy_until_ < service.end ? std::max(service.start, dram_busy_until_) : service.start;
  dram_busy_until_ = std::max(dram_busy_until_, service.end);
  series_[record.direction == Direction::kRead ? kRead : kWritten].add(
      start, service.end,
      static_cast<double>(service.moved.count()) / (service.end - start).count());
}

void Timeline::on_compute(const ComputeRecord& record) {
  macs_.back() += record.macs;
  add({record.unit == Unit::kMatrix ? kMatrix : kVector, record.core, record.start, record.end,
       record.label, record.step});
}

void Timeline::on_occupancy(const OccupancyRecord& record) {
  OccupancyRecord& last = cores_[record.core].occupancy;
  const auto used = static_cast<double>(last.used.count());
  series_[kMeanOccupancy].add(last.time, record.time, used / static_cast<double>(cores_.size()));
  series_[kPeakOccupancy].add(last.time, record.time, used);
  last = record;
}

// A lane's level is the share of its units that have work, however much each has under way.
void Timeline::add(const Span& span) {
  const bool is_shared = span.lane == kDram;
  Cycles& busy_until = cores_[is_shared ? 0 : span.core].busy_until[span.lane];
  series_[span.lane].add(std::max(span.start, busy_until), span.end,
                         is_shared ? 1 : 1 / static_cast<double>(cores_.size()));
  busy_until = std::max(busy_until, span.end);
  has_all_spans_ = has_all_spans_ && spans_.size() < most_spans_;
  if (has_all_spans_) spans_.push_back(span);
}

nlohmann::json Timeline::span_json(const Span& span) const {
  std::string slice;
  if (span.lane != kDram && span.label.id >= 0) {
    const bool is_stage = span.lane == kMatrix || span.lane == kVector;
    const TensorId tensor =
        is_stage ? workload_[OpId{span.label.id}].output : TensorId{span.label.id};
    slice = box_text(span.label.box, workload_[tensor].shape.size());
  }
  return {to_thousandths(span.start),
          to_thousandths(span.end),
          span.core,
          span.label.id,
          span.step,
          slice,
          span.moved.count(),
          to_thousandths(span.lost)};
}

std::string Timeline::finish(const Run& run) {
  for (int core = 0; core < std::ssize(cores_); ++core) on_occupancy({core, run.cycles()});
  Cycles end = run.cycles();
  for (const CoreState& core : cores_) end = std::max(end, std::ranges::max(core.busy_until));

  nlohmann::json timeline{{"macs", macs_}, {"spans", nullptr}};
  for (std::size_t series = 0; series < kSeriesCount; ++series) {
    series_[series].cover(end);
    timeline["series"][kSeriesNames[series]] = levels_json(series_[series].levels(run.cycles()));
  }
  timeline["bin_cycles"] = series_[0].width().count();
  if (has_all_spans_) {
    for (const Span& span : spans_)
      timeline["spans"][kSeriesNames[span.lane]].push_back(span_json(span));
  }
  return timeline.dump();
}

nlohmann::json Timeline::to_json() const {
  return received_.empty() ? nlohmann::json() : nlohmann::json::parse(received_);
}

}  // namespace tilesim
