#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/formats/config/config.h"
#include "sim/search/search.h"
#include "sim/sweep/definition.h"
#include "sim/sweep/row.h"

namespace tilesim {

struct SweptWorkload {
  std::string name;
  WorkloadSpec spec;
  std::vector<Config> machines;  // one for each value of the axis `hw`, or else just one
  // With neither of these, each point gets the plain schedule.
  std::optional<Node> schedule;         // a fixed one, as its file has it
  std::optional<SearchOptions> search;  // with iterations and no seconds, so that it repeats
  // Makes what decides a search. Without it the roofline does.
  std::function<ScheduleTimer(const Workload&, const Hardware&)> simulator;
};

// All the inputs of a sweep, read once, so that a file which changes meanwhile changes no point.
struct Sweep {
  std::vector<SweptWorkload> workloads;
  Grid grid;
  std::vector<std::string> assignments;  // for every point, before the grid's
  bool strict = false;

  Definition definition() const;
  // Schedules and simulates one point. Input that is refused there makes a row with the reason.
  Row evaluate(std::int64_t point) const;
};

}  // namespace tilesim
