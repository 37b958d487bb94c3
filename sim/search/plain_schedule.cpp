#include "sim/search/plain_schedule.h"

#include <algorithm>
#include <unordered_map>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/schedule/tile_grid.h"
#include "sim/search/likeness.h"
#include "sim/search/plain_tiles.h"

namespace tilesim {
namespace {

// Walks back from the results. An op joins its consumers if they are all in one group, which so
// far is all pointwise. Each group then has one output, so the order of those is an order for all.
std::vector<std::vector<OpId>> epilogue_groups(const Workload& workload) {
  constexpr std::size_t kNoGroup = -1;
  std::vector<std::vector<OpId>> groups;
  std::vector<std::size_t> group_of(workload.ops.size(), kNoGroup);
  std::vector<bool> has_anchor;
  for (auto id = workload.order.rbegin(); id != workload.order.rend(); ++id) {
    const Op& op = workload[*id];
    if (op.is_free) continue;
    const Tensor& result = workload[op.output];
    std::size_t group = result.is_output ? kNoGroup : group_of[index_of(result.consumers[0])];
    const auto can_follow = [&](OpId consumer) {
      const Tensor& next = workload[workload[consumer].output];
      return group_of[index_of(consumer)] == group && workload[consumer].rule->is_pointwise() &&
             next.whole == result.whole;
    };
    const bool anchors = !op.rule->is_pointwise();
    if (group == kNoGroup || (anchors && has_anchor[group]) ||
        !std::ranges::all_of(result.consumers, can_follow)) {
      group = groups.size();
      groups.emplace_back();
      has_anchor.push_back(false);
    }
    groups[group].push_back(*id);
    group_of[index_of(*id)] = group;
    if (anchors) has_anchor[group] = true;
  }
  std::ranges::reverse(groups);
  for (std::vector<OpId>& group : groups) std::ranges::reverse(group);
  return groups;
}

// Choosing tiles for so many steps would take minutes, only for check() to refuse them.
void require_few_enough_planes(const Workload& workload,
                               const std::vector<std::vector<OpId>>& groups) {
  double planes = 0;
  for (const std::vector<OpId>& group : groups) {
    planes += static_cast<double>(
        TensorTiles(workload[workload[group.back()].output], Granularity{}).size().planes);
    if (planes <= limits::kSteps) continue;
    refuse(
        "{} takes the schedule past the limit of {} steps, since a tile spans only the last two "
        "axes; "
        "reshape the tensors so that those are longer",
        workload.label(group.back()), with_commas(limits::kSteps));
  }
}

}  // namespace

Schedule plain_schedule(const Workload& workload, const Hardware& hardware) {
  const Likeness likeness(workload);
  std::unordered_map<Fingerprint, std::optional<Subgraph>> tiled;
  const auto tiles_for = [&](const std::vector<OpId>& ops) {
    const auto [entry, is_new] = tiled.try_emplace(likeness.of({ops}));
    if (is_new) entry->second = plain_tiles(workload, ops, hardware);
    if (entry->second) entry->second->ops = ops;
    return entry->second;
  };
  Schedule schedule;
  const std::vector<std::vector<OpId>> groups = epilogue_groups(workload);
  require_few_enough_planes(workload, groups);
  for (const std::vector<OpId>& group : groups) {
    if (const std::optional<Subgraph> fused = tiles_for(group)) {
      schedule.subgraphs.push_back(*fused);
      continue;
    }
    for (const OpId op : group)
      schedule.subgraphs.push_back(tiles_for({op}).value_or(Subgraph{{op}}));
  }
  return schedule;
}

}  // namespace tilesim
