#include "sim/explore/search/plain_schedule.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <unordered_map>

#include "sim/base/parallel.h"
#include "sim/evaluate/analysis/estimate.h"
#include "sim/evaluate/analysis/out_of_memory.h"
#include "sim/explore/search/fusion_groups.h"
#include "sim/explore/search/library_kernels.h"
#include "sim/explore/search/mapper.h"
#include "sim/explore/search/memory_plan.h"
#include "sim/explore/search/overlap_plan.h"
#include "sim/explore/search/tile_judge.h"
#include "sim/ir/program/fingerprint.h"
#include "sim/ir/schedule/extra_rules.h"

namespace tilesim {
namespace {

class PlainScheduler {
 public:
  PlainScheduler(const Workload& workload, const Hardware& hardware, bool channels_last,
                 const std::shared_ptr<const Placement>& placement)
      : workload_(workload),
        rules_(rules_of_made_schedules(workload)),
        estimator_(hardware),
        goal_{.workload = workload,
              .hardware = hardware,
              .estimator = &estimator_,
              .channels_last = channels_last,
              .placement = placement},
        fingerprints_(workload, hardware, placement.get()),
        groups_(workload, rules_) {}

  // Fuses, and has the estimate choose the kernels.
  void plan() {
    rate_unfused_groups();
    if (rules_ == ExecutionRules::kVersion2 &&
        goal_.hardware.compute.model != ComputeModel::kCost) {
      for (std::size_t group = groups_.size(); group-- > 0;) fuse_into_product(group);
      fuse_with_producers(&PlainScheduler::fuse_loops);
      fuse_with_producers(&PlainScheduler::fuse_prologue);
      fuse_with_producers(&PlainScheduler::fuse_neighbours);
    }
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (groups_[group].empty()) continue;
      if (const Group kernel = groups_.kernel_of({group}); kernel_for(kernel).score().is_finite()) {
        add(kernel);
        continue;
      }
      for (const OpId op : groups_[group]) add({{op}});
    }
  }

  // Of all that plan() has chosen.
  Cycles estimate() const { return estimate_; }

  PlainSchedule finish(const KernelTimer& timer) {
    if (!Score{estimate_}.is_finite()) return {{}, obstacles()};
    settle_kernels(timer);
    Schedule schedule;
    for (const auto& [group, kernel] : planned_) {
      Subgraph& subgraph =
          schedule.subgraphs.emplace_back(subgraph_of(goal_, group, *kernel->choice));
      add_library_style(goal_, subgraph);
    }
    overlap_collectives(goal_, schedule);
    return {schedule};
  }

 private:
  // Of all the groups that are alike.
  struct SharedKernel {
    std::vector<RatedChoice> finalists;
    std::int64_t uses = 0;
    std::optional<TileChoice> choice;

    Score score() const { return finalists.empty() ? Score::worst() : finalists[0].score; }
  };

  SharedKernel& kernel_for(const Group& group) {
    const auto [entry, is_new] =
        kernels_.try_emplace(fingerprints_.of(fusion_of(workload_, group), {}, {}));
    if (is_new) entry->second.finalists = finalists_of(group);
    return entry->second;
  }

  // An estimator serves one thread.
  Goal goal_with(Estimator& estimator) const {
    Goal goal = goal_;
    goal.estimator = &estimator;
    return goal;
  }

  std::vector<RatedChoice> finalists_of(const Group& group) const {
    Estimator estimator(goal_.hardware);
    const Goal goal = goal_with(estimator);
    const std::optional<RatedChoice> listed = library_kernel(goal, group);
    return listed ? std::vector{*listed}
                  : Mapper(goal, group, Mapper::Tiles::kBuildable).finalists();
  }

  // Fusion asks for them one by one, so they are rated side by side beforehand.
  void rate_unfused_groups() {
    std::vector<std::pair<Group, SharedKernel*>> distinct;
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      if (groups_[index].empty()) continue;
      Group group = groups_.kernel_of({index});
      const auto [entry, is_new] =
          kernels_.try_emplace(fingerprints_.of(fusion_of(workload_, group), {}, {}));
      if (is_new) distinct.emplace_back(std::move(group), &entry->second);
    }
    parallel_for(distinct.size(), [&](std::size_t index, const StopCheck& /*must_stop*/) {
      distinct[index].second->finalists = finalists_of(distinct[index].first);
    });
  }

  void add(const Group& group) {
    SharedKernel& kernel = kernel_for(group);
    ++kernel.uses;
    estimate_ += kernel.score().cycles;
    planned_.emplace_back(group, &kernel);
  }

  // The `cost` model's figures are stated, not simulated, so there the estimate has the last word.
  void settle_kernels(const KernelTimer& timer) {
    std::vector<std::pair<const Group*, SharedKernel*>> distinct;
    for (const auto& [group, kernel] : planned_) {
      if (!std::exchange(kernel->choice, kernel->finalists[0].choice))
        distinct.emplace_back(&group, kernel);
    }
    if (!timer.time || goal_.hardware.compute.model == ComputeModel::kCost) return;
    const auto time_of = [](const SharedKernel& kernel) {
      return kernel.score().cycles * kernel.uses;
    };
    std::ranges::stable_sort(distinct, std::greater<>{},
                             [&](const auto& one) { return time_of(*one.second); });
    // Once it is stopped, the estimate decides the rest.
    std::atomic<bool> is_stopped = false;
    const auto note_stop = [&] {
      if (timer.must_stop && timer.must_stop()) is_stopped = true;
      return false;
    };
    const auto settle = [&](std::size_t index, const StopCheck& has_failed) {
      const auto& [group, kernel] = distinct[index];
      Estimator estimator(goal_.hardware);
      const KernelTimer own{timer.effort, timer.time, [&] { return has_failed() || is_stopped; }};
      kernel->choice = fastest_kernel(goal_with(estimator), *group, kernel->finalists, own,
                                      time_of(*kernel) / estimate_);
    };
    parallel_for(distinct.size(), settle, {.must_stop = note_stop});
  }

  Diagnostics obstacles() const {
    std::multimap<Bytes, OpId, std::greater<>> by_need;
    for (const auto& [group, kernel] : planned_) {
      if (kernel->finalists.empty())
        by_need.emplace(TileJudge(goal_, group).space_for({}), group.ops[0]);
    }
    Diagnostics all;
    for (const auto& [needed, op] : by_need)
      all.push_back(never_fits(workload_, op, needed, goal_.hardware));
    return all;
  }

  bool has(std::size_t group, bool (*is_such)(const Op&)) const {
    return std::ranges::any_of(groups_[group], [&](OpId op) { return is_such(workload_[op]); });
  }
  bool multiplies(std::size_t group) const {
    return has(group, [](const Op& op) { return op.is_product(); });
  }
  bool is_pointwise(std::size_t group) const {
    return !has(group, [](const Op& op) { return !op.rule->is_pointwise(); });
  }

  // The group of products whose scores this group's softmax takes.
  std::optional<std::size_t> scores_group_of(std::size_t group) const {
    for (const Op* op : fusion_of(workload_, {groups_[group]}).ops_as_run()) {
      const std::optional<OpId> producer = workload_[op->inputs[0]].producer;
      if (op->rule->kind() != OpKind::kSoftmax || !producer || workload_[*producer].is_free)
        continue;
      const std::size_t scores = groups_.group_of(*producer);
      if (multiplies(scores) && groups_.sole_reader_of(scores) == group) return scores;
    }
    return std::nullopt;
  }

  // It picks rows of a table or works element by element, on weights or to make more than it reads.
  bool unpacks(std::size_t group) const {
    const std::vector<OpId>& ops = groups_[group];
    const auto is_light = [&](OpId op) {
      return workload_[op].rule->is_pointwise() || workload_[op].rule->table_rows() > 0;
    };
    if (!std::ranges::all_of(ops, is_light)) return false;
    const auto size_of = [&](TensorId id) {
      return workload_[id].bytes(workload_[id].whole.elements());
    };
    Bytes computed;
    const Fusion fusion(workload_, ops);
    for (const TensorId input : fusion.inputs()) {
      if (!workload_[input].is_given) computed += size_of(input);
    }
    return computed < size_of(fusion.outputs()[0]);
  }

  void fuse_into_product(std::size_t group) {
    // A library fuses attention unless that is clearly the slower.
    constexpr double kFusedAttentionAllowance = 1.1;
    const std::optional<std::size_t> reader = groups_.sole_reader_of(group);
    if (!reader || !multiplies(*reader)) return;
    if (const std::optional<std::size_t> scores = scores_group_of(group)) {
      fuse_if_better({*scores, group, *reader}, *reader, kFusedAttentionAllowance);
    } else if (unpacks(group)) {
      fuse_if_better({group, *reader}, *reader);
    }
  }

  using Fuser = bool (PlainScheduler::*)(std::size_t producer, std::size_t reader,
                                         std::size_t place);

  // Offers each group to those that it reads, the nearest first, until none takes it.
  void fuse_with_producers(Fuser fuse) {
    // Longer kernels gain little, and each offer would take longer.
    constexpr std::size_t kMostFusedOps = 256;
    const auto exchanges = [](const Op& op) { return op.rule->exchange().has_value(); };
    const auto fuse_once = [&](std::size_t reader) -> std::optional<std::size_t> {
      const std::set<std::size_t> producers = groups_.producers_of(reader);
      for (auto producer = producers.rbegin(); producer != producers.rend(); ++producer) {
        if (groups_[*producer].size() + groups_[reader].size() > kMostFusedOps ||
            has(*producer, exchanges) || has(reader, exchanges))
          continue;
        const std::optional<std::size_t> place = groups_.place_for_both(*producer, reader);
        if (place && (this->*fuse)(*producer, reader, *place)) return place;
      }
      return std::nullopt;
    };
    for (std::size_t first = 0; first < groups_.size(); ++first) {
      for (std::optional<std::size_t> group = first; group && !multiplies(*group);)
        group = fuse_once(*group);
    }
  }

  const Box& extent_of(std::size_t group) const {
    return workload_[workload_[groups_[group].back()].output].whole;
  }

  // Pointwise kernels of one shape are one loop, with several results.
  bool fuse_loops(std::size_t producer, std::size_t reader, std::size_t place) {
    if (!is_pointwise(producer) || !is_pointwise(reader) ||
        extent_of(producer) != extent_of(reader))
      return false;
    groups_.merge({producer, reader}, place);
    return true;
  }

  // The pointwise work that only a reduction, a copy or a larger loop needs.
  bool fuse_prologue(std::size_t producer, std::size_t reader, std::size_t place) {
    return is_pointwise(producer) && groups_.sole_reader_of(producer) &&
           fuse_if_better({producer, reader}, place);
  }

  // An epilogue whose operand is stored too, and reductions that follow each other. What is only
  // broadcast to several kernels, as a learning rate is, does not tie them together.
  bool fuse_neighbours(std::size_t producer, std::size_t reader, std::size_t place) {
    const auto is_irregular = [](const Op& op) { return !op.rule->copies_ranges(); };
    const auto reads_whole_result = [&](OpId op) {
      return std::ranges::any_of(workload_[op].inputs, [&](TensorId id) {
        const Tensor& input = workload_[id];
        return input.producer && groups_.group_of(*input.producer) == producer &&
               input.whole.elements() >= extent_of(reader).elements();
      });
    };
    const bool follows = std::ranges::any_of(groups_[reader], reads_whole_result);
    const bool is_epilogue =
        follows && is_pointwise(reader) && extent_of(producer) == extent_of(reader);
    const bool are_loops = (follows || groups_.sole_reader_of(producer)) && !multiplies(producer) &&
                           !has(producer, is_irregular) && !has(reader, is_irregular);
    return (is_epilogue || are_loops) && fuse_if_better({producer, reader}, place);
  }

  bool fuse_if_better(const std::vector<std::size_t>& parts, std::size_t place,
                      double allowance = 1) {
    const Group both = groups_.kernel_of(parts);
    // One grid of tiles would suit results of other shapes badly.
    const std::vector<TensorId> outputs = fusion_of(workload_, both).outputs();
    const auto differs = [&](TensorId id) {
      return workload_[id].whole != workload_[outputs[0]].whole;
    };
    if (std::ranges::any_of(outputs, differs)) return false;
    Cycles apart;
    for (const std::size_t part : parts)
      apart += kernel_for(groups_.kernel_of({part})).score().cycles;
    const Score together = kernel_for(both).score();
    if (!together.is_finite() || together.cycles > apart * allowance) return false;
    groups_.merge(parts, place);
    return true;
  }

  const Workload& workload_;
  ExecutionRules rules_;
  Estimator estimator_;
  Goal goal_;
  Fingerprints fingerprints_;
  FusionGroups groups_;
  std::unordered_map<Fingerprint, SharedKernel> kernels_;
  std::vector<std::pair<Group, SharedKernel*>> planned_;
  Cycles estimate_;
};

PlainSchedule in_best_layout(const Workload& workload, const Hardware& hardware,
                             const std::shared_ptr<const Placement>& placement,
                             const KernelTimer& timer) {
  PlainScheduler planar(workload, hardware, false, placement);
  planar.plan();
  const auto may_be_turned = [](const Tensor& tensor) {
    return tensor.channels_last_view.has_value();
  };
  if (workload.extra_rules || !hardware.minds_short_runs() ||
      std::ranges::none_of(workload.tensors, may_be_turned))
    return planar.finish(timer);
  PlainScheduler channels_last(workload, hardware, true, placement);
  channels_last.plan();
  return (channels_last.estimate() < planar.estimate() ? channels_last : planar).finish(timer);
}

}  // namespace

// Lifetimes follow from the subgraphs, and the best tiles from where the tensors lie.
PlainSchedule plain_schedule(const Workload& workload, const Hardware& chip,
                             const KernelTimer& timer) {
  Hardware hardware = chip;
  hardware.multicast = std::min(chip.multicast, chip.library.cluster_side);
  if (hardware.managed.empty()) return in_best_layout(workload, hardware, nullptr, timer);
  PlainScheduler unplaced(workload, hardware, false, nullptr);
  unplaced.plan();
  PlainSchedule plain = unplaced.finish({});
  if (plain.schedule.subgraphs.empty()) return plain;
  place_results(workload, hardware, plain.schedule);
  plain = in_best_layout(workload, hardware, plain.schedule.subgraphs[0].placement, timer);
  plan_memories(workload, hardware, plain.schedule);
  return plain;
}

}  // namespace tilesim
