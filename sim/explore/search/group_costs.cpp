#include "sim/explore/search/group_costs.h"

#include <algorithm>
#include <utility>

#include "sim/evaluate/analysis/floor.h"
#include "sim/explore/search/mapper.h"
#include "sim/ir/schedule/extra_rules.h"
#include "sim/ir/schedule/fusion.h"

namespace tilesim {
namespace {

// Past this many groups the cache starts afresh, so that a long search stays below about 100 MB.
constexpr std::size_t kMostCachedGroups = 1'000'000;
// Refining seldom takes a larger share than this off the cycles of rough tiles.
constexpr double kRooflineRefiningGain = 0.12;
constexpr double kEstimateRefiningGain = 0.25;

}  // namespace

GroupCosts::GroupCosts(const Goal& goal, Budget& budget, bool is_hasty)
    : goal_(goal),
      budget_(budget),
      is_hasty_(is_hasty),
      first_tiles_(goal.workload.ops.size()),
      fingerprints_(goal.workload, goal.hardware, goal.placement.get()) {
  std::uint64_t next = 0;
  for (std::size_t op = 0; op < goal.workload.ops.size(); ++op)
    op_prints_.push_back(fingerprint_of(next++));
  for (std::size_t role = 0; role < 3 * goal.workload.tensors.size(); ++role)
    tensor_prints_.push_back(fingerprint_of(next++));
}

GroupCosts::Entry& GroupCosts::entry_of(const Group& group) {
  Fingerprint identity = 0;
  for (const OpId op : group.ops) identity += op_prints_[index_of(op)];
  for (std::size_t role = 0;
       const auto* tensors : {&group.retained, &group.resident, &group.also_stored}) {
    for (const TensorId tensor : *tensors) identity += tensor_prints_[3 * index_of(tensor) + role];
    ++role;
  }
  Entry*& entry = by_identity_[identity];
  if (entry != nullptr) return *entry;
  const Group ordered = in_order(goal_.workload, group);
  const Fusion fusion = fusion_of(goal_.workload, ordered);
  const auto [alike, is_new] =
      by_fingerprint_.try_emplace(fingerprints_.of(fusion, ordered.resident, ordered.retained));
  entry = &alike->second;
  if (is_new) {
    entry->hope = floor_of_subgraph(goal_.workload, goal_.hardware, fusion, ordered.resident,
                                    ordered.retained, nullptr, goal_.placement.get())
                      .cycles();
  }
  return *entry;
}

void GroupCosts::work_on(Entry& entry, const Group& group, const std::optional<TileChoice>& start) {
  const Group ordered = in_order(goal_.workload, group);
  entry.is_refined = entry.tiles.has_value();
  if (!entry.is_refined) ++groups_tiled_;
  Mapper mapper(goal_, ordered, Mapper::Tiles::kAllowed, budget_.stop_check());
  if (!is_hasty_) {
    entry.tiles = entry.is_refined ? mapper.refined(start, entry.tiles) : mapper.rough(start);
  } else if (entry.is_refined) {
    entry.tiles = mapper.climbed(*entry.tiles);
  } else {
    std::vector<TileChoice> known;
    for (const OpId op : group.ops) {
      if (const std::optional<TileChoice>& first = first_tiles_[index_of(op)])
        known.push_back(*first);
    }
    entry.tiles = mapper.best_of(known);
  }
  const double gain = goal_.is_roofline() ? kRooflineRefiningGain : kEstimateRefiningGain;
  const Cycles cycles = entry.tiles->score.cycles;
  entry.hope = entry.is_refined ? cycles : std::max(entry.hope, cycles * (1 - gain));
}

RatedChoice GroupCosts::tile(const Group& group, const std::optional<TileChoice>& start) {
  for (const OpId op : group.ops) {
    if (start) first_tiles_[index_of(op)] = start;
  }
  Entry& entry = entry_of(group);
  while (!entry.is_refined) work_on(entry, group, start);
  if (is_hasty_ && !std::exchange(entry.is_confirmed, true) && entry.tiles->score.is_finite()) {
    const Group ordered = in_order(goal_.workload, group);
    entry.tiles = Mapper(goal_, ordered).confirmed(*entry.tiles);
  }
  return *entry.tiles;
}

TileChoice GroupCosts::final_tiles(const Group& group) {
  const RatedChoice known = tile(group);
  Entry& entry = entry_of(group);
  if (!is_hasty_ || std::exchange(entry.is_final, true)) return known.choice;
  const Group ordered = in_order(goal_.workload, group);
  const RatedChoice refined =
      Mapper(goal_, ordered, Mapper::Tiles::kAllowed, budget_.stop_check()).refined(known.choice);
  if (refined.score.is_finite() && refined.score.beats(known.score)) entry.tiles = refined;
  return entry.tiles->choice;
}

Score GroupCosts::confirmed_score(std::span<const Group> groups) {
  Score total;
  for (const Group& group : groups) total += tile(group).score;
  return total;
}

Score GroupCosts::score(std::span<const Group> groups, Cycles limit) {
  if (by_identity_.size() > kMostCachedGroups) {
    by_identity_.clear();
    std::erase_if(by_fingerprint_, [](const auto& entry) { return !entry.second.tiles; });
  }
  for (;;) {
    Score total;
    const Group* least_known = nullptr;
    for (const Group& group : groups) {
      const Entry& entry = entry_of(group);
      total += entry.is_refined ? entry.tiles->score : Score{entry.hope};
      if (!entry.is_refined && (least_known == nullptr || !entry.tiles)) least_known = &group;
    }
    if (!total.reaches(limit)) return Score::worst();
    if (least_known == nullptr) return total;
    work_on(entry_of(*least_known), *least_known);
  }
}

}  // namespace tilesim
