#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "sim/report/results.h"

namespace tilesim {

// The subgraphs of one layer, or of one kind of op. A subgraph counts under its main op: the one
// with the most multiply-adds, or else its first that is not pointwise.
struct LayerTotal {
  std::string name;
  std::string kind;
  OpId main_op{};
  std::vector<OpId> ops;
  std::vector<std::size_t> subgraphs;
  std::int64_t macs = 0;  // a recomputed op counts where it first runs
  Cycles analytic;
  Cycles simulated;
  Cycles matrix_busy;
  Bytes loaded;
  Bytes stored;

  Cycles time() const { return simulated > Cycles(0) ? simulated : analytic; }
  // The share of the matrix unit's peak that useful work takes while it is busy, if that is known.
  std::optional<double> matrix_use(const Hardware& hardware) const;
};

// Heaviest first.
std::vector<LayerTotal> totals_by_layer(const Results& results);
std::vector<LayerTotal> totals_by_kind(const Results& results);

// Both as tables; nothing for a contest problem, or where the subgraphs say as much.
std::string layers_text(const Results& results);
nlohmann::json layers_json(const Results& results);

}  // namespace tilesim
