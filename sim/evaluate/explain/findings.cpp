#include "sim/evaluate/explain/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "sim/base/text.h"
#include "sim/evaluate/explain/advice.h"

namespace tilesim {
namespace {

constexpr double kLeastShare = 0.005;

// One thing that a finding can be about.
struct Topic {
  std::string_view cause;
  std::function<Cycles(const SubgraphInRun&)> cost;
  std::function<std::string(const SubgraphInRun&)> advice;
  std::optional<Cause> in_gap;  // nothing for traffic that the roofline charges too
};

Cycles avoidable_cost(Cause cause, const SubgraphInRun& in) {
  const Usage& usage = in.run().usage;
  const Cycles charged = in.explanation().gap.causes[cause];
  const Bytes in_dram = std::max(usage.dram_read + usage.dram_written, Bytes(1));
  const ExcessTraffic& excess = in.traffic;
  if (cause == cause_of(Loss::kRefresh)) {
    const Bytes avoidable =
        in.whole.hardware.cache ? excess.missed : excess.reloaded + excess.intermediates;
    return charged * std::min(avoidable / in_dram, 1.0);
  }
  if (cause == cause_of(Loss::kCacheMisses))
    return charged *
           (excess.missed / std::max(usage.dram_read - in.cost().floor.dram_read, Bytes(1)));
  if (cause == Cause::kWriteBacks) return excess.write_back_time;
  if (cause != Cause::kCoreImbalance) return charged;
  // The roofline charges for an uneven last wave too, so that is no part of the gap. It is worth
  // mending unless the shared memory is the limit, since smaller tiles would only add traffic.
  const bool memory_has_room =
      std::max(usage[Unit::kDram], usage[Unit::kCache]) * 2 < in.run().cycles();
  if (!memory_has_room) return Cycles(0);
  const Cycles idle = in.explanation().idle[StallCause::kOtherCores];
  const std::int64_t tiles = in.explanation().tiles;
  const std::int64_t slots = round_up(tiles, in.whole.hardware.cores);
  if (slots == tiles) return idle;
  // No other tiling is likely to fill the waves much better.
  constexpr double kFewEmptySlots = 0.05;
  const double empty = 1 - static_cast<double>(tiles) / slots;
  if (empty < kFewEmptySlots) return Cycles(0);
  // More cores share the work, but not the latencies or the cost of issuing transfers.
  const auto on_busiest = [&](Unit unit) {
    return busy_time(unit, usage, in.whole.hardware) * (1 / (1 - empty));
  };
  const Cycles work =
      std::max({on_busiest(Unit::kMatrix), on_busiest(Unit::kVector),
                on_busiest(Unit::kDma) - in.explanation().gap.causes[cause_of(Loss::kDmaIssue)]});
  return std::min(idle, work * empty);
}

std::vector<Topic> all_topics() {
  std::vector<Topic> topics{
      {"reloads", [](const SubgraphInRun& in) { return in.traffic.reloading_time; },
       advice_on_reloads},
      {"intermediates", [](const SubgraphInRun& in) { return in.traffic.intermediates_time; },
       advice_on_intermediates}};
  for (std::size_t index = 0; index < static_cast<std::size_t>(Cause::kOverlap); ++index) {
    const auto cause = static_cast<Cause>(index);
    topics.push_back({name_of(cause), std::bind_front(avoidable_cost, cause),
                      std::bind_front(advice, cause), cause});
  }
  return topics;
}

// What one topic costs in some equal layers, of all of which the same can be said.
struct GroupCost {
  EqualLayers layers;
  bool is_whole_group = true;
  Cycles cycles;
  const SubgraphInRun* worst = nullptr;

  // "the 12 `fc` matmuls", or "11 `fc` matmuls" if those are not all.
  std::string text() const {
    return is_whole_group || layers.subgraphs.size() == 1 ? layers.text() : layers.text().substr(4);
  }
};

// Those that pay nothing are left out. Traffic depends on a layer's neighbours too: the last of a
// chain takes a tensor, where the others hand one on.
void add_costs_of(const Topic& topic, const EqualLayers& group,
                  const std::map<std::size_t, SubgraphInRun>& subgraphs,
                  std::vector<GroupCost>& costs) {
  std::map<std::string, GroupCost> cases;
  for (const std::size_t index : group.subgraphs) {
    const SubgraphInRun& in = subgraphs.at(index);
    const Cycles cycles = topic.cost(in);
    if (cycles <= Cycles(0)) continue;
    GroupCost& cost = cases[topic.in_gap ? "" : topic.advice(in)];
    cost.layers.subgraphs.push_back(index);
    cost.cycles += cycles;
    if (cost.worst == nullptr || cycles > topic.cost(*cost.worst)) cost.worst = &in;
  }
  for (auto& [text, cost] : cases) {
    const ExplainedRun& run = cost.worst->whole;
    cost.is_whole_group = cost.layers.subgraphs.size() == group.subgraphs.size();
    cost.layers = cost.is_whole_group
                      ? group
                      : some_of(group, run.workload, run.schedule, cost.layers.subgraphs);
    costs.push_back(std::move(cost));
  }
}

std::string finding_text(const Topic& topic, const std::vector<GroupCost>& costs, Cycles total) {
  const GroupCost& first = costs[0];
  const std::string subject = first.layers.subgraphs.size() > 1 ? "Each of " + first.text()
                                                                : "The" + first.text().substr(3);
  std::string text = fmt::format("{} {}.", subject, topic.advice(*first.worst));
  if (first.cycles >= total * 0.95) return text;
  return text + fmt::format(" That is {:.0f}% of this cost; the next {:.0f}% is in {}.",
                            100 * (first.cycles / total), 100 * (costs[1].cycles / total),
                            costs[1].text());
}

std::string gap_remark(Cause cause, Cycles cost, Cycles in_gap) {
  if (cost < in_gap * 0.98) {
    return fmt::format(
        "That is {} of this cause's {} cycles in the gap: the remedy does not reach the rest.",
        with_commas(cost.count()), with_commas(in_gap.count()));
  }
  if (cost <= in_gap * 1.02) return "";
  return fmt::format("Only {} of these {} cycles show in the gap: {}.",
                     with_commas(std::max(in_gap.count(), 0.0)), with_commas(cost.count()),
                     cause == Cause::kCoreImbalance || cause == Cause::kWriteBacks
                         ? "the roofline charges for the rest too"
                         : "other layers gain by the same cause");
}

std::vector<Finding> findings_among(const ExplainedRun& explained,
                                    const std::vector<ExcessTraffic>& traffic,
                                    const std::vector<EqualLayers>& groups) {
  std::map<std::size_t, SubgraphInRun> subgraphs;
  Cycles whole;
  for (const EqualLayers& group : groups) {
    for (const std::size_t index : group.subgraphs) {
      subgraphs.emplace(
          index, SubgraphInRun{explained, index, traffic[index], group.subgraphs.size() > 1});
      whole += explained.run.subgraphs[index].cycles();
    }
  }
  std::vector<Finding> found;
  for (const Topic& topic : all_topics()) {
    std::vector<GroupCost> costs;
    for (const EqualLayers& group : groups) add_costs_of(topic, group, subgraphs, costs);
    Cycles total;
    for (const GroupCost& cost : costs) total += cost.cycles;
    if (total <= whole * kLeastShare) continue;
    std::ranges::stable_sort(costs, std::greater<>{}, &GroupCost::cycles);
    found.push_back({std::string(topic.cause), costs[0].worst->index, total,
                     finding_text(topic, costs, total)});
    if (!topic.in_gap) continue;
    Cycles in_gap;
    for (const auto& [index, in] : subgraphs) in_gap += in.explanation().gap.causes[*topic.in_gap];
    found.back().remark = gap_remark(*topic.in_gap, total, in_gap);
  }
  std::ranges::stable_sort(found, std::greater<>{}, &Finding::cycles);
  return found;
}

}  // namespace

std::vector<Finding> findings(const ExplainedRun& explained, const Bound& bound) {
  std::vector<Finding> found = findings_among(explained, excess_traffic(explained),
                                              equal_layers(explained.workload, explained.schedule));
  if (!bound.is_reached) return found;
  found.insert(found.begin(),
               {fmt::format("{}-bound", bottleneck_name(bound.unit, explained.hardware)),
                longest_subgraph(explained.run), bound.least, bound.message});
  return found;
}

std::vector<std::vector<Finding>> findings_of_each(const ExplainedRun& explained,
                                                   const std::vector<EqualLayers>& parts) {
  const std::vector<ExcessTraffic> traffic = excess_traffic(explained);
  std::vector<std::vector<Finding>> all;
  all.reserve(parts.size());
  for (const EqualLayers& part : parts) all.push_back(findings_among(explained, traffic, {part}));
  return all;
}

}  // namespace tilesim
