#include "sim/evaluate/explain/bound.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/base/text.h"

namespace tilesim {
namespace {

// A run that is this near to the least time has reached it.
constexpr double kReachedShare = 0.8;
// So has one that DRAM bounds, if every schedule must move this share of its bytes.
constexpr double kNeededShare = 0.95;
// A bottleneck for so much of the time stands for the run, and one for so little is not named.
constexpr double kMostOfRun = 0.75;
constexpr double kLittleOfRun = 0.05;

double share_of_peak(Unit unit, const ExplainedRun& explained) {
  const Hardware& hardware = explained.hardware;
  const Usage usage = explained.run.total().usage;
  Cycles at_peak = busy_time(unit, usage, hardware);
  if (unit == Unit::kDram)
    at_peak = std::min(at_peak, (usage.dram_read + usage.dram_written) / hardware.dram.bandwidth);
  if (unit == Unit::kMatrix && hardware.compute.model != ComputeModel::kCost)
    at_peak = explained.verdict.sum_of(&SubgraphCost::matrix) * (1.0 / hardware.cores);
  return at_peak / explained.run.cycles();
}

// [share of the run, its bottleneck], largest first.
using Bottlenecks = std::vector<std::pair<double, std::optional<Unit>>>;

// A fetch ahead holds up no layer that it runs beside. It does bound the run, if its memory is the
// busiest unit of all.
Bottlenecks bottlenecks_of(const ExplainedRun& explained) {
  SubgraphRun total = explained.run.total();
  total.usage.ahead = {};
  const std::optional<Unit> busiest = bottleneck_of(total, explained.hardware);
  std::map<std::optional<Unit>, Cycles> times;
  for (SubgraphRun subgraph : explained.run.subgraphs) {
    if (busiest) subgraph.usage.ahead[*busiest] = {};
    times[bottleneck_of(subgraph, explained.hardware)] += subgraph.cycles();
  }
  Bottlenecks shares;
  for (const auto& [unit, time] : times) shares.emplace_back(time / explained.run.cycles(), unit);
  std::ranges::sort(shares, std::greater<>{});
  return shares;
}

std::string mixed_bound_text(const Bottlenecks& shares, const Hardware& hardware) {
  std::vector<std::string> parts;
  for (const auto& [share, unit] : shares) {
    if (share < kLittleOfRun) break;
    parts.push_back(fmt::format("by {} for {:.0f}%{}",
                                unit ? row_of(*unit, hardware).words : "latency or idle cores",
                                100 * share, parts.empty() ? " of the time" : ""));
  }
  if (parts.size() > 1) parts.back().insert(0, "and ");
  return fmt::format("Bound {}.", fmt::join(parts, ", "));
}

std::string single_bound_text(const Bound& bound, const ExplainedRun& explained) {
  if (!bound.unit) return "Bound by latency or idle cores: no unit is busy for half of the time.";
  const Hardware& hardware = explained.hardware;
  const double busy =
      busy_time(*bound.unit, explained.run.total().usage, hardware) / explained.run.cycles();
  std::string text =
      fmt::format("Bound by {}, at {:.{}f}% of its peak", row_of(*bound.unit, hardware).words,
                  100 * bound.share_of_peak, bound.share_of_peak < 0.01 ? 1 : 0);
  if (busy - bound.share_of_peak >= 0.1)
    text += fmt::format(", although it is busy for {:.0f}% of the time", 100 * busy);
  // The next sentence says what helps that unit.
  const Unit of_floor = limiting_unit(explained.verdict.floor, hardware);
  if (const double share = share_of_peak(of_floor, explained);
      bound.is_reached && of_floor != bound.unit && share > kReachedShare)
    text += fmt::format(", and by {}, at {:.0f}%", row_of(of_floor, hardware).words, 100 * share);
  return text + ".";
}

}  // namespace

Cycles busy_time(Unit unit, const Usage& usage, const Hardware& hardware) {
  return usage[unit] * (is_shared(unit) ? 1.0 : 1.0 / hardware.cores);
}

Cycles own_busy_time(Unit unit, const Usage& usage, const Hardware& hardware) {
  return std::max(busy_time(unit, usage, hardware) - usage.ahead[unit], Cycles(0));
}

std::optional<Unit> bottleneck_of(const SubgraphRun& run, const Hardware& hardware) {
  const auto busy = [&](const UnitRow& one) {
    return own_busy_time(one.unit, run.usage, hardware);
  };
  const UnitRow busiest = std::ranges::max(units_of(hardware), {}, busy);
  return busy(busiest) * 2 > run.cycles() ? std::optional(busiest.unit) : std::nullopt;
}

std::string bottleneck_name(std::optional<Unit> unit, const Hardware& hardware) {
  return unit ? row_of(*unit, hardware).name : "waiting";
}

std::string bottleneck_label(std::optional<Unit> unit, const Hardware& hardware) {
  return unit ? row_of(*unit, hardware).label : "latency";
}

Unit limiting_unit(const Floor& floor, const Hardware& hardware) {
  const bool is_dma =
      !hardware.cache || hardware.dma.peak_bandwidth() * hardware.cores < hardware.chip_bandwidth();
  const std::array<std::pair<Cycles, Unit>, 6> units{
      {{floor.dram, Unit::kDram},
       {floor.matrix, Unit::kMatrix},
       {floor.vector, Unit::kVector},
       {floor.link, Unit::kLink},
       {floor.managed, unit_of(floor.busiest_managed)},
       {floor.transfers, is_dma ? Unit::kDma : Unit::kCache}}};
  return std::ranges::max_element(units, {}, &std::pair<Cycles, Unit>::first)->second;
}

std::size_t longest_subgraph(const Run& run) {
  return std::ranges::max_element(run.subgraphs, {}, &SubgraphRun::cycles) - run.subgraphs.begin();
}

Bound bound_of(const ExplainedRun& explained) {
  const Cycles cycles = explained.run.cycles();
  if (cycles == Cycles(0)) return {.message = "The run takes no time."};
  const Bottlenecks shares = bottlenecks_of(explained);
  Bound bound{shares[0].second};
  if (bound.unit) bound.share_of_peak = share_of_peak(*bound.unit, explained);
  bound.least = explained.verdict.floor.cycles();
  const bool moves_no_excess = bound.unit == Unit::kDram && shares[0].first >= kMostOfRun &&
                               bound.least > cycles * bound.share_of_peak * kNeededShare;
  bound.is_reached = moves_no_excess || (bound.unit && bound.least > cycles * kReachedShare);
  bound.message = shares[0].first >= kMostOfRun ? single_bound_text(bound, explained)
                                                : mixed_bound_text(shares, explained.hardware);
  if (bound.unit && bound.is_reached) {
    bound.message += fmt::format(
        " No schedule can save more than {:.0f}%; beyond that, {}.",
        std::ceil(100 * (1 - bound.least / cycles)),
        row_of(limiting_unit(explained.verdict.floor, explained.hardware), explained.hardware)
            .what_helps);
  } else {
    bound.message +=
        fmt::format(" No schedule can take less than {} cycles, {:.0f}% of this run.",
                    with_commas(std::floor(bound.least.count())), 100 * (bound.least / cycles));
  }
  return bound;
}

}  // namespace tilesim
