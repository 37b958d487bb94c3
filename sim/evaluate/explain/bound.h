#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sim/evaluate/explain/explained_run.h"
#include "sim/ir/hardware/unit_table.h"

namespace tilesim {

// For how long a unit is busy in a subgraph. For a core's unit, that is the mean over the cores.
Cycles busy_time(Unit unit, const Usage& usage, const Hardware& hardware);
// The same without the fetches for later subgraphs.
Cycles own_busy_time(Unit unit, const Usage& usage, const Hardware& hardware);
// The busiest unit by that measure, if it is busy for at least half of the time.
std::optional<Unit> bottleneck_of(const SubgraphRun& run, const Hardware& hardware);
// "dram", "matrix" and so on, and "waiting" for none.
std::string bottleneck_name(std::optional<Unit> unit, const Hardware& hardware);
// The same for people, in tables and pages.
std::string bottleneck_label(std::optional<Unit> unit, const Hardware& hardware);
// The unit that sets a floor.
Unit limiting_unit(const Floor& floor, const Hardware& hardware);

std::size_t longest_subgraph(const Run& run);

// What bounds a run.
struct Bound {
  std::optional<Unit> unit;  // the bottleneck for the longest time
  double share_of_peak = 0;  // of that unit, over the whole run
  Cycles least;              // that any schedule takes
  bool is_reached = false;   // nearly, or at least in the bytes that DRAM moves
  std::string message;
};

Bound bound_of(const ExplainedRun& explained);

}  // namespace tilesim
