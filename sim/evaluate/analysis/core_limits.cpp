#include "sim/evaluate/analysis/core_limits.h"

#include <fmt/core.h>

#include "sim/base/text.h"
#include "sim/ir/schedule/defaults.h"

namespace tilesim {
namespace {

std::optional<std::string> cluster_fault(const Subgraph& subgraph, const Hardware& hardware) {
  const Cluster& cluster = subgraph.cluster;
  if (cluster.size() > hardware.cores) {
    return fmt::format("takes {} cores, and the chip has {}; make it smaller", cluster.size(),
                       hardware.cores);
  }
  if (const std::int64_t fed = std::max(cluster.h, cluster.w); fed > hardware.multicast) {
    return fmt::format(
        "feeds {} cores with one load, and interconnect.multicast is {}; raise that, or make the "
        "cluster smaller",
        fed, hardware.multicast);
  }
  if (cluster.size() > hardware.cluster_cores) {
    return fmt::format(
        "takes {} cores, and interconnect.cluster_cores is {}; raise that, or make the cluster "
        "smaller",
        cluster.size(), hardware.cluster_cores);
  }
  if (cluster.size() > 1 && !subgraph.tile_order.empty())
    return "runs neighbours together, so its order cannot be a list of tiles; name an order";
  return std::nullopt;
}

}  // namespace

Diagnostics errors_against_cores(const Schedule& schedule, const Hardware& hardware) {
  Diagnostics errors;
  for (std::size_t index = 0; index < schedule.subgraphs.size(); ++index) {
    const Subgraph& subgraph = schedule.subgraphs[index];
    if (const std::optional<std::string> fault = cluster_fault(subgraph, hardware)) {
      errors.push_back({Severity::kError, "bad-cluster", index,
                        fmt::format("the cluster of {} x {} tiles in subgraph {} {}",
                                    subgraph.cluster.h, subgraph.cluster.w, index, *fault)});
    }
    if (subgraph.resident_tiles > hardware.sequencer.resident_tiles) {
      errors.push_back({Severity::kError, "too-many-resident-tiles", index,
                        fmt::format("subgraph {} asks for {}, and compute.resident_tiles is {}; "
                                    "raise that, or ask for fewer",
                                    index, counted(*subgraph.resident_tiles, "resident tile"),
                                    hardware.sequencer.resident_tiles)});
    }
  }
  return errors;
}

Diagnostics unaligned_tiles(const Workload& workload, const Schedule& schedule,
                            const Hardware& hardware) {
  Diagnostics warnings;
  for (std::size_t index = 0; index < schedule.subgraphs.size(); ++index) {
    const Subgraph& subgraph = schedule.subgraphs[index];
    const Granularity& tile = subgraph.granularity;
    const auto [m, n, k] = missed_multiples(workload, subgraph, hardware.tile_multiples);
    std::vector<std::string> sizes;
    for (const auto& [name, size, multiple] :
         {std::tuple("h", tile.h, m), std::tuple("w", tile.w, n), std::tuple("k", tile.k, k)}) {
      if (multiple > 1)
        sizes.push_back(fmt::format("{} = {} is no multiple of {}", name, size, multiple));
    }
    if (sizes.empty()) continue;
    warnings.push_back(
        {Severity::kWarning, "unaligned-tile", index,
         fmt::format("the tile of subgraph {} is not aligned, and is charged for its padding: {}. "
                     "The chip's own tools would not take it; use such multiples, or a whole axis",
                     index, listed(sizes))});
  }
  return warnings;
}

}  // namespace tilesim
