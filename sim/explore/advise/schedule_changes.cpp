#include "sim/explore/advise/schedule_changes.h"

#include <algorithm>
#include <array>
#include <set>

#include "sim/base/error.h"
#include "sim/evaluate/analysis/concurrency.h"
#include "sim/evaluate/analysis/estimate.h"
#include "sim/explore/search/mapper.h"

namespace tilesim {
namespace {

using Changes = std::vector<ScheduleChange>;

bool is_newest(const ChangeTarget& target) { return target.schedule.version() == kScheduleVersion; }
const Subgraph& subgraph_at(const ChangeTarget& target) {
  return target.schedule.subgraphs[target.first];
}

// Gives a subgraph all of `model`'s choices, but its own ops, retained tensors, prefetch and
// overlap.
ScheduleChange mapped_like(const Subgraph& model, std::size_t offset = 0) {
  return [model, offset](Schedule& schedule, std::size_t first) {
    Subgraph& subgraph = schedule.subgraphs[first + offset];
    Subgraph changed = model;
    changed.ops = std::move(subgraph.ops);
    changed.retained = std::move(subgraph.retained);
    changed.prefetch = subgraph.prefetch;
    changed.overlap = subgraph.overlap;
    subgraph = std::move(changed);
  };
}

ScheduleChange both(ScheduleChange one, ScheduleChange other) {
  return [one = std::move(one), other = std::move(other)](Schedule& schedule, std::size_t first) {
    one(schedule, first);
    other(schedule, first);
  };
}

// Calls choose(mapper) for one subgraph, and gives that subgraph with each choice that it returns.
template <class Choose>
std::vector<Subgraph> mapped(const ChangeTarget& target, const Schedule& schedule,
                             std::size_t index, const Choose& choose) try {
  const Subgraph& stated = schedule.subgraphs[index];
  Estimator estimator(target.hardware);
  const Goal goal{.workload = target.workload,
                  .hardware = target.hardware,
                  .estimator = &estimator,
                  .keeps_extra_rules = target.strict && target.workload.extra_rules,
                  .channels_last = stated.channels_last,
                  .placement = stated.placement};
  Group group = group_of(target.workload, stated);
  group.resident = schedule.resident_in(index);
  Mapper mapper(goal, group, Mapper::Tiles::kAllowed, target.must_stop);
  std::vector<Subgraph> all;
  for (const TileChoice& choice : choose(mapper)) {
    Subgraph& subgraph = all.emplace_back(stated);
    choice.apply_to(subgraph);
    subgraph.tile_order.clear();
    if (is_newest(target)) continue;
    subgraph.granularity.batch = subgraph.split = subgraph.group_rows = 1;
    subgraph.granularity.line = 0;
    subgraph.buffers.reset();
    subgraph.resident_tiles.reset();
    subgraph.cluster = {};
    if (!goes_by_lines(subgraph.traversal)) subgraph.traversal = Traversal::kRaster;
  }
  return all;
} catch (const InputError&) {  // fused, it is past a limit
  return {};
}

// The search's own choice, if any fits.
std::vector<TileChoice> best_choice(const ChangeTarget& target, Mapper& mapper) {
  RatedChoice best;
  if (target.is_hasty) {
    constexpr std::size_t kLongestChange = 3;
    std::vector<TileChoice> known;
    const std::size_t end =
        std::min(target.first + kLongestChange, target.schedule.subgraphs.size());
    for (std::size_t index = target.first; index < end; ++index)
      known.push_back(TileChoice::of(target.schedule.subgraphs[index]));
    best = mapper.climbed(mapper.best_of(known, Mapper::Seeds::kAlways));
    if (best.score.is_finite()) best = mapper.confirmed(best);
  } else {
    best = mapper.refined();
  }
  return best.score.is_finite() ? std::vector{best.choice} : std::vector<TileChoice>{};
}

// `change`, and then the search's tiles for the `count` subgraphs that it leaves.
std::optional<ScheduleChange> with_new_tiles(const ChangeTarget& target, ScheduleChange change,
                                             std::size_t count) {
  Schedule changed = target.schedule;
  change(changed, target.first);
  for (std::size_t offset = 0; offset < count; ++offset) {
    const std::vector<Subgraph> tiled = mapped(target, changed, target.first + offset,
                                               std::bind_front(best_choice, std::cref(target)));
    if (tiled.empty()) return std::nullopt;
    change = both(change, mapped_like(tiled[0], offset));
  }
  return change;
}

template <TileMove kMove>
Changes neighbours(const ChangeTarget& target) {
  constexpr std::size_t kMostNeighbours = 8;
  const auto nearby = [&](Mapper& mapper) {
    return mapper.around(TileChoice::of(subgraph_at(target)), kMostNeighbours, {kMove});
  };
  Changes changes;
  for (const Subgraph& subgraph : mapped(target, target.schedule, target.first, nearby))
    changes.push_back(mapped_like(subgraph));
  return changes;
}

Changes other_tiles(const ChangeTarget& target) {
  Changes changes = neighbours<TileMove::kResize>(target);
  if (auto searched = with_new_tiles(target, mapped_like(subgraph_at(target)), 1))
    changes.push_back(std::move(*searched));
  return changes;
}

// The results of subgraph `first` that the next one reads, directly or through views; sorted.
std::vector<TensorId> handed_on(const Workload& workload, const Schedule& schedule,
                                std::size_t first) {
  const std::vector<OpId>& makers = schedule.subgraphs[first].ops;
  std::vector<TensorId> wanted;
  for (const OpId op : schedule.subgraphs[first + 1].ops)
    wanted.insert(wanted.end(), workload[op].inputs.begin(), workload[op].inputs.end());
  std::set<TensorId> seen;
  std::set<TensorId> handed;
  while (!wanted.empty()) {
    const TensorId tensor = wanted.back();
    wanted.pop_back();
    const std::optional<OpId> producer = workload[tensor].producer;
    if (!producer || !seen.insert(tensor).second) continue;
    const Op& op = workload[*producer];
    if (op.is_free) wanted.insert(wanted.end(), op.inputs.begin(), op.inputs.end());
    if (std::ranges::count(makers, *producer) > 0) handed.insert(tensor);
  }
  return {handed.begin(), handed.end()};
}

template <std::size_t kCount>
Changes fusions(const ChangeTarget& target) {
  const ScheduleChange fuse = [](Schedule& schedule, std::size_t first) {
    const auto fused = schedule.subgraphs.begin() + static_cast<std::ptrdiff_t>(first);
    for (auto next = fused + 1; next != fused + kCount; ++next) {
      for (const OpId op : next->ops) {
        if (std::ranges::count(fused->ops, op) == 0) fused->ops.push_back(op);
      }
      fused->retained = next->retained;
    }
    schedule.subgraphs.erase(fused + 1, fused + kCount);
  };
  if (handed_on(target.workload, target.schedule, target.first + kCount - 2).empty()) return {};
  const std::optional<ScheduleChange> change = with_new_tiles(target, fuse, 1);
  return change ? Changes{*change} : Changes{};
}

Changes retentions(const ChangeTarget& target) {
  const ScheduleChange retain = [&workload = target.workload](Schedule& schedule,
                                                              std::size_t first) {
    std::vector<TensorId>& retained = schedule.subgraphs[first].retained;
    retained = union_of(retained, handed_on(workload, schedule, first));
  };
  if (std::ranges::includes(subgraph_at(target).retained,
                            handed_on(target.workload, target.schedule, target.first)))
    return {};
  Changes changes{retain};
  if (auto with_room = with_new_tiles(target, retain, 2)) changes.push_back(std::move(*with_room));
  return changes;
}

}  // namespace

std::span<const ChangeKind> change_kinds() {
  static constexpr std::array<ChangeKind, 8> kKinds{{
      {"tiles", "Retile", 1, other_tiles},
      {"fusion", "Fuse", 3, fusions<3>},
      {"fusion", "Fuse", 2, fusions<2>},
      {"retention", "Keep the data on chip between", 2, retentions},
      {"depth", "Deepen the pipeline of", 1, neighbours<TileMove::kMoreBuffers>},
      {"split", "Split the reduction of", 1, neighbours<TileMove::kSplit>},
      {"order", "Reorder the tiles of", 1, neighbours<TileMove::kReorder>},
      {"sharing", "Share the loads or the cores of", 1, neighbours<TileMove::kShareCores>},
  }};
  return kKinds;
}

Schedule upgraded(Schedule schedule) {
  if (schedule.version() == kScheduleVersion) return schedule;
  for (Subgraph& subgraph : schedule.subgraphs) subgraph.rules = ExecutionRules::kVersion2;
  return schedule;
}

Schedule with_prefetch(Schedule schedule) {
  for (std::size_t index = 1; index < schedule.subgraphs.size(); ++index)
    schedule.subgraphs[index].prefetch = true;
  return schedule;
}

Schedule with_hidden_launches(const Setup& setup, Schedule schedule) {
  Schedule all = schedule;
  for (std::size_t index = 1; index < all.subgraphs.size(); ++index)
    all.subgraphs[index].overlap = true;
  const Concurrency concurrency(setup.workload, all, setup.hardware);
  for (std::size_t index = 1; index < all.subgraphs.size(); ++index) {
    if (concurrency[index].kind == Overlap::Kind::kLaunch && concurrency[index].obstacle.empty())
      schedule.subgraphs[index].overlap = true;
  }
  return schedule;
}

Schedule with_overlapped_collectives(const Workload& workload, Schedule schedule, bool with_next) {
  const auto exchanges = [&](OpId op) { return workload[op].rule->exchange().has_value(); };
  for (std::size_t index = 1; index < schedule.subgraphs.size(); ++index) {
    if (std::ranges::any_of(schedule.subgraphs[with_next ? index - 1 : index].ops, exchanges))
      schedule.subgraphs[index].overlap = true;
  }
  return schedule;
}

}  // namespace tilesim
