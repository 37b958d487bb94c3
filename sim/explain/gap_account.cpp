#include "sim/explain/gap_account.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilesim {
namespace {

bool is_shared(Unit unit) {
  return unit == Unit::kDram || unit == Unit::kCache || unit == Unit::kInterconnect;
}

// Makes the sum exact, and drops what is only rounding.
void settle_rounding(Causes& causes, Cycles gap, Cycles noise) {
  for (Cycles& entry : causes.entries) {
    if (std::abs(entry.count()) < noise.count()) entry = {};
  }
  Cycles& largest = *std::ranges::max_element(causes.entries, {},
                                              [](Cycles entry) { return std::abs(entry.count()); });
  (largest == Cycles(0) ? causes[Cause::kOther] : largest) += gap - causes.sum();
}

}  // namespace

void GapAccount::add(const BusyRecord& record) {
  has_cache_ = has_cache_ || record.unit == Unit::kCache;
  if (record.core != core_ && !is_shared(record.unit)) return;
  const int track = static_cast<int>(record.unit) + (record.core == core_ ? 0 : kOthers);
  coverage_.add(track, record.start, record.end);
  if (record.unit == Unit::kMatrix || record.unit == Unit::kVector)
    coverage_.note_compute_start(record.start);
  totals_[track].busy += record.end - record.start;
  for (std::size_t loss = 0; loss < kLossCount; ++loss)
    totals_[track].lost.entries[loss] += record.lost[loss];
}

void GapAccount::add(const DelayRecord& record) {
  if (record.core == core_) add_wait(cause_of(record.loss), record.start, record.end);
}

void GapAccount::add(const TransferRecord& record) {
  if (record.core != core_) return;
  if (record.direction == Direction::kRead) coverage_.note_load_done(record.done);
  if (hardware_.cores == 1) return;
  const Cause queueing = has_cache_ ? Cause::kCacheContention : Cause::kDramContention;
  add_wait(record.on_chip ? cause_of(Loss::kInterconnect) : queueing, record.start,
           record.service.start);
  add_wait(Cause::kDramContention, record.service.start, record.service.done);
}

void GapAccount::add(const StepRecord& record) {
  if (record.core != core_) return;
  ++steps_;
  if (record.waited_for_space) ++steps_short_of_space_;
}

// The roofline knows nothing of a DRAM behind a cache, so all of its time is the misses' cost.
GapAccount::Totals GapAccount::totals_of(int unit) const {
  Totals totals = totals_[unit];
  totals.busy += totals_[unit + kOthers].busy;
  totals.lost.add(totals_[unit + kOthers].lost);
  if (has_cache_ && unit == static_cast<int>(Unit::kDram)) {
    totals.lost = {};
    totals.lost[cause_of(Loss::kCacheMisses)] = totals.busy;
  }
  return totals;
}

// Units, busiest first, and then the waits. Work for other cores counts only at the bottleneck.
std::vector<int> GapAccount::ranking() const {
  std::vector<int> tracks(kUnitCount);
  std::iota(tracks.begin(), tracks.end(), 0);
  std::ranges::stable_sort(tracks, std::greater<>{},
                           [&](int unit) { return totals_of(unit).busy; });
  tracks.insert(tracks.begin() + 1, tracks[0] + kOthers);
  for (int wait = kWaits; wait < kTrackCount; ++wait) tracks.push_back(wait);
  return tracks;
}

GapAccount::Exposure GapAccount::expose(const Coverage::Shares& shares,
                                        const std::vector<int>& ranking) const {
  Exposure exposure;
  for (const auto& [active, time] : shares) {
    const auto first = std::ranges::find_if(
        ranking, [mask = active](int track) { return (mask >> track & 1) != 0; });
    if (first == ranking.end()) {
      exposure.lost[hardware_.cores > 1 ? Cause::kCoreImbalance : Cause::kOther] += time;
    } else if (*first >= kWaits) {
      auto cause = static_cast<Cause>(*first - kWaits);
      if (has_cache_ && cause == cause_of(Loss::kDramLatency)) cause = cause_of(Loss::kCacheMisses);
      exposure.lost[cause] += time;
      exposure.waits[cause] += time;
    } else {
      const Totals totals = totals_of(*first % kOthers);
      exposure.lost.add(totals.lost, time / totals.busy);
      if (*first % kOthers != ranking[0]) exposure.beside.add(totals.lost, time / totals.busy);
      exposure.useful[*first % kOthers] += totals.useful() * (time / totals.busy);
    }
  }
  return exposure;
}

// Useful work ran while the bottleneck stood still, more than the roofline itself expects.
void GapAccount::explain_serial_work(Cycles serial, const Exposure& middle, int bottleneck,
                                     Causes& causes) const {
  const auto take = [&](Cycles most) {
    const Cycles taken = std::min(serial, most);
    serial -= taken;
    return taken;
  };
  if (bottleneck <= static_cast<int>(Unit::kVector))
    causes[Cause::kSerialUnits] += take(middle.useful[1 - bottleneck]);
  if (is_held_by_latency(middle))
    causes.add(middle.waits, take(middle.waits.sum() * 2) / middle.waits.sum());
  causes[has_one_buffer() || steps_short_of_space_ > 0 ? Cause::kNoDoubleBuffering
                                                       : Cause::kUnevenSteps] += serial;
}

bool GapAccount::has_one_buffer() const {
  return hardware_.sequencer.buffers == 1 && !hardware_.sequencer.lockstep;
}

// Then the latency also lays bare work and losses that would have been overlapped without it.
bool GapAccount::is_held_by_latency(const Exposure& middle) const {
  return !has_one_buffer() && 2 * steps_short_of_space_ < steps_ && middle.waits.sum() > Cycles(0);
}

Gap GapAccount::close(Cycles start, Cycles end, Cycles analytic) {
  coverage_.finish(end);
  const std::vector<int> tracks = ranking();
  const int bottleneck = tracks[0];
  const Exposure edges = expose(coverage_.edges(), tracks);
  const Exposure middle = expose(coverage_.middle(), tracks);

  Gap gap{.at_edges = edges.lost};
  Cycles most_useful;
  for (int unit = 0; unit < kOthers; ++unit) {
    most_useful = std::max(most_useful, totals_of(unit).useful());
    if (unit != bottleneck && !hardware_.sequencer.lockstep)
      gap.at_edges[Cause::kFillAndDrain] += edges.useful[unit];
  }
  Causes& causes = gap.causes = gap.at_edges;
  causes.add(middle.lost);
  if (const Cycles bare = std::min(middle.beside.sum(), middle.waits.sum());
      is_held_by_latency(middle) && bare > Cycles(0)) {
    causes.add(middle.beside, -(bare / middle.beside.sum()));
    causes.add(middle.waits, bare / middle.waits.sum());
  }

  const Cycles total = end - start - analytic;
  // The roofline's slowest core may be another, whose longer share it has charged for.
  Cycles& imbalance = causes[Cause::kCoreImbalance];
  imbalance -= std::clamp(causes.sum() - total, Cycles(0), imbalance);
  const Cycles rest = total - causes.sum();
  if (rest >= Cycles(0)) {
    explain_serial_work(rest, middle, bottleneck, causes);
  } else {
    // No overlap can save more than the roofline's own slack. Beyond that, losses hid useful work.
    const Cycles overlap = std::min(Cycles(0), std::max(rest, most_useful - analytic));
    if (causes.sum() > Cycles(0)) causes.add(causes, (rest - overlap) / causes.sum());
    causes[Cause::kOverlap] = overlap;
  }
  settle_rounding(causes, total, Cycles(1e-6) * static_cast<double>(4 * steps_ + 4) + end * 1e-12);
  return gap;
}

}  // namespace tilesim
