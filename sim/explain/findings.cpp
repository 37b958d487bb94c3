#include "sim/explain/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "sim/base/text.h"
#include "sim/explain/advice.h"

namespace tilesim {
namespace {

constexpr double kLeastShare = 0.005;

// The roofline charges for an uneven last wave too, so that is no part of the gap. It is worth
// mending unless the shared memory is the limit, since smaller tiles would only add traffic.
Cycles cost_in(const SubgraphExplanation& subgraph, const SubgraphRun& run, Cause cause) {
  if (cause != Cause::kCoreImbalance) return subgraph.gap.causes[cause];
  const bool memory_has_room =
      std::max(run.usage[Unit::kDram], run.usage[Unit::kCache]) * 2 < run.cycles();
  return memory_has_room ? subgraph.idle[StallCause::kOtherCores] : Cycles(0);
}

}  // namespace

std::vector<Finding> findings(const Workload& workload, const Schedule& schedule,
                              const Hardware& hardware, const Run& run,
                              const Explanation& explanation) {
  std::vector<Finding> found;
  for (std::size_t index = 0; index < static_cast<std::size_t>(Cause::kOverlap); ++index) {
    Finding finding{static_cast<Cause>(index)};
    const auto cost = [&](const SubgraphExplanation& subgraph) {
      return cost_in(subgraph, run.subgraphs[&subgraph - explanation.subgraphs.data()],
                     finding.cause);
    };
    std::int64_t others = -1;
    for (const SubgraphExplanation& subgraph : explanation.subgraphs) {
      finding.cycles += cost(subgraph);
      if (cost(subgraph) > Cycles(0)) ++others;
    }
    if (finding.cycles <= run.cycles() * kLeastShare) continue;
    const auto worst = std::ranges::max_element(explanation.subgraphs, {}, cost);
    finding.subgraph = worst - explanation.subgraphs.begin();
    finding.message =
        fmt::format("Subgraph {} {}.", finding.subgraph,
                    advice(finding.cause, {workload, schedule.subgraphs[finding.subgraph], hardware,
                                           *worst, schedule.subgraphs.size() > 1}));
    if (cost(*worst) < finding.cycles * 0.99) {
      finding.message +=
          fmt::format(" It has {:.0f}% of this cost; the rest is in {}.",
                      100 * (cost(*worst) / finding.cycles), counted(others, "other subgraph"));
    }
    found.push_back(std::move(finding));
  }
  std::ranges::stable_sort(found, std::greater<>{}, &Finding::cycles);
  return found;
}

}  // namespace tilesim
