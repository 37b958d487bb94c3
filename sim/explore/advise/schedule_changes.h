#pragma once

#include <span>
#include <string_view>

#include "sim/app/api/evaluate.h"

namespace tilesim {

// Where a change is to be made.
struct ChangeTarget {
  const Workload& workload;
  const Hardware& hardware;
  const Schedule& schedule;
  std::size_t first = 0;  // subgraph
  bool strict = false;
  StopCheck must_stop;
  bool is_hasty = false;  // new tiles are a climb from those that are there
};

// Makes one change from subgraph `first` on. It names no op or tensor, so it applies to equal
// layers too. The result may be invalid.
using ScheduleChange = std::function<void(Schedule& schedule, std::size_t first)>;

struct ChangeKind {
  std::string_view name;
  std::string_view verb;  // for its layers, as in "Retile"
  std::size_t reach = 1;  // how many subgraphs in a row it changes
  std::vector<ScheduleChange> (*changes)(const ChangeTarget& target);
};

// Tiles, depth, split, order, sharing, fusion and retention.
std::span<const ChangeKind> change_kinds();

// The same choices under the newest version's rules.
Schedule upgraded(Schedule schedule);
Schedule with_prefetch(Schedule schedule);
// Each subgraph that has to wait for all of the one before is at least launched while that runs.
Schedule with_hidden_launches(const Setup& setup, Schedule schedule);
// Each collective runs beside the subgraph before it, or else beside the one after.
Schedule with_overlapped_collectives(const Workload& workload, Schedule schedule, bool with_next);

}  // namespace tilesim
