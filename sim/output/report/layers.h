#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "sim/evaluate/explain/equal_layers.h"
#include "sim/output/report/results.h"

namespace tilesim {

// The subgraphs of one layer, of some equal layers, or of one kind of op. A subgraph counts under
// its main op.
struct LayerTotal {
  std::string name;
  std::string kind;
  OpId main_op{};
  std::string module;         // see module_of
  std::string path;           // see layer_path_of
  std::size_t fused_ops = 0;  // that run in one subgraph with the main op
  std::vector<OpId> ops;
  std::vector<std::size_t> subgraphs;
  std::int64_t macs = 0;  // a recomputed op counts where it first runs
  Cycles analytic;
  Cycles simulated;
  Usage usage;
  Cycles matrix_useful;  // its multiply-adds, at the peak of their dtype
  Bytes loaded;
  Bytes stored;
  std::optional<double> joules;  // after a run, on hardware with prices
  bool is_simulated = false;
  bool shares_time =
      false;  // with an overlapping subgraph, so that the units' work is not all its own

  Cycles time() const { return is_simulated ? simulated : analytic; }
  // The share of the matrix unit's peak that useful work takes while it is busy, if that is known.
  std::optional<double> matrix_use(const Hardware& hardware) const;
  // The same over all of its time, on all cores.
  std::optional<double> share_of_peak(const Hardware& hardware) const;
  std::optional<Unit> bottleneck(const Hardware& hardware) const;
};

struct EqualLayersTotal {
  EqualLayers layers;
  LayerTotal total;
};

// Heaviest first.
std::vector<EqualLayersTotal> totals_of_equal_layers(const Results& results);
std::vector<LayerTotal> totals_by_layer(const Results& results);
std::vector<LayerTotal> totals_by_kind(const Results& results);

// One of the subgraphs of a layer.
struct LayerInstance {
  std::int64_t subgraph = 0;
  Cycles start;
  Cycles end;
  bool is_recorded = false;  // so that its steps can be shown
};

// The one of the median length, among those that are recorded if any is.
LayerInstance typical_of(std::vector<LayerInstance> instances);

// How a subgraph runs, such as "256x128x64, snake, retains h".
std::string mapping_text(const Workload& workload, const Subgraph& subgraph);
// That of the subgraph with the layer's main op, and how many ops run with it.
std::string mapping_text(const Results& results, const LayerTotal& layer);

// Both as tables; nothing for a contest problem, or where the subgraphs say as much.
std::string layers_text(const Results& results);
nlohmann::json layers_json(const Results& results);
nlohmann::json equal_layers_json(const EqualLayersTotal& equal, const Results& results);

}  // namespace tilesim
