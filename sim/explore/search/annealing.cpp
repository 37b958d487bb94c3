#include "sim/explore/search/annealing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/explore/search/blocks.h"
#include "sim/explore/search/group_costs.h"
#include "sim/explore/search/memory_plan.h"
#include "sim/explore/search/moves.h"
#include "sim/explore/search/overlap_plan.h"

namespace tilesim {
namespace {

// Temperatures are shares of an average group's cycles, and lengths are in moves for each op.
constexpr std::array kStartTemperatures{0.03, 0.1, 0.01, 0.2};
constexpr double kEndTemperature = 1e-3;
constexpr std::int64_t kFirstRound = 30;
constexpr std::int64_t kLongestRound = 1000;
// A round on so few ops can be short, and its gain is not lost to a loss elsewhere.
constexpr std::size_t kRegionOps = 12;
constexpr std::int64_t kRegionRound = 60;
// It has converged after so many moves for each op with no gain.
constexpr std::int64_t kPatience = 30'000;
// A network of repeated blocks has far fewer choices, and converges after fewer, or after so many
// new groups.
constexpr std::int64_t kPatienceInBlocks = 3000;
constexpr std::int64_t kPatienceInGroups = 60;

// Rounds of simulated annealing, each from the best partition so far. Their lengths do not depend
// on the clock, which only cuts the search short.
class Annealing {
 public:
  Annealing(const Goal& goal, const Mapping& start, std::uint64_t seed, Budget& budget)
      : goal_(goal),
        budget_(budget),
        blocks_(goal, goal.workload.extra_rules ? Mapping() : start),
        costs_(goal, budget, !blocks_.empty()),
        moves_(goal.workload, seed, [&](OpId op) { return !blocks_.is_copy(op); }),
        current_(goal),
        trial_(goal) {}

  Annealed run(const Mapping& start) {
    for (std::int32_t index = 0; const auto& [group, choice] : start) {
      best_score_ += costs_.tile(group, choice).score;
      for (const TensorId result : fusion_of(goal_.workload, group).results())
        best_.push_back({result, index});
      ++index;
    }
    if (!best_score_.is_finite() || start.empty()) return {start};
    report_best();
    const SearchEnd end = run_rounds();
    current_.assign(best_);
    Mapping mapping;
    for (const Group& group : current_.groups())
      mapping.push_back({in_order(goal_.workload, group), costs_.final_tiles(group)});
    return {mapping, end};
  }

 private:
  SearchEnd run_rounds() {
    const Cycles bound = floor_of_run(goal_.workload, goal_.hardware).cycles();
    run_round(moves_.all_ops(), kFirstRound, 0);
    const std::int64_t patience = blocks_.empty() ? kPatience : kPatienceInBlocks;
    std::int64_t length = kFirstRound;
    for (std::int64_t fruitless = 0; !cut_short_ && fruitless < patience;) {
      if (best_score_.reaches(bound)) {
        run_round(moves_.all_ops(), kFirstRound, 0);  // for fewer steps
        return SearchEnd::kLowerBound;
      }
      const Score before = best_score_;
      length = std::min(length * 3 / 2, kLongestRound);
      run_round(moves_.all_ops(), length, any_heat());
      for (std::int64_t left = length * std::ssize(moves_.all_ops()); left > 0 && !cut_short_;) {
        const std::vector<OpId> region = moves_.any_region(kRegionOps);
        run_round(region, kRegionRound, any_heat());
        left -= kRegionRound * std::ssize(region);
      }
      fruitless = before.reaches(best_score_.cycles) ? fruitless + 2 * length : 0;
    }
    return cut_short_.value_or(SearchEnd::kConverged);
  }

  double any_heat() { return kStartTemperatures[moves_.below(kStartTemperatures.size())]; }

  void run_round(const std::vector<OpId>& ops, std::int64_t length, double heat) {
    current_.assign(best_);
    const Score before = score_ = best_score_;
    if (!blocks_.empty()) leaders_ = {{best_, best_score_}};
    const std::int64_t moves = length * std::ssize(ops);
    Cycles temperature = score_.cycles * (heat / static_cast<double>(current_.groups().size()));
    const double cooling = heat > 0 ? std::pow(kEndTemperature / heat, 1.0 / moves) : 0;
    for (std::int64_t move = 0; move < moves; ++move) {
      cut_short_ = reason_to_end();
      if (cut_short_) break;
      const OpId op = ops[moves_.below(ops.size())];
      if (propose(op)) judge_in_all_blocks(op, temperature);
      temperature = temperature * cooling;
    }
    if (blocks_.empty() || !best_score_.beats(before)) return;
    spread_to_equal_blocks();
    confirm_best();
  }

  // Hasty tiles may prove not to fit, and then an earlier leader of the round is the best.
  void confirm_best() {
    best_score_ = Score::worst();
    for (auto leader = leaders_.rbegin(); leader != leaders_.rend(); ++leader) {
      if (best_score_.reaches(leader->score.cycles) && best_score_.is_finite()) return;
      current_.assign(leader->choice);
      const Score score = costs_.confirmed_score(current_.groups());
      if (!score.is_finite() || !score.beats(best_score_)) continue;
      best_ = leader->choice;
      best_score_ = score;
    }
  }

  std::optional<SearchEnd> reason_to_end() {
    if (!budget_.has_iterations()) return SearchEnd::kIterations;
    if (!blocks_.empty() && costs_.groups_tiled() > tiled_at_gain_ + kPatienceInGroups)
      return SearchEnd::kConverged;
    return budget_.overrun();
  }

  void spread_to_equal_blocks() {
    for (std::size_t run = 0; run < blocks_.runs(); ++run) {
      const std::vector<Cut> searched = best_;
      for (const bool to_ends : {false, true}) {
        if (trial_.assign(blocks_.spread(searched, run, to_ends)))
          keep_if_best(trial_, costs_.score(trial_.groups(), best_score_.cycles));
      }
    }
  }

  // One change, or a few in one neighbourhood: a gain often needs both a cut and a retention.
  bool propose(OpId op) {
    const Partition* from = &current_;
    for (std::size_t changes = 1 + moves_.below(2) * (1 + moves_.below(2)); changes > 0;
         --changes) {
      if (const std::span<const Cut> cuts = moves_.change(*from, op); !cuts.empty()) {
        if (!trial_.assign(cuts)) return false;
        from = &trial_;
      }
      op = moves_.neighbour_of(op);
    }
    return from == &trial_;
  }

  // A change that pays in one block may not fit beside its own copies.
  void judge_in_all_blocks(OpId op, Cycles temperature) {
    const std::optional<std::size_t> run = blocks_.run_of(op);
    if (!run) return judge(temperature);
    if (trial_.assign(blocks_.spread(trial_.cuts(), *run, moves_.below(4) > 0)))
      judge(temperature * blocks_.blocks_in(*run));
  }

  void judge(Cycles temperature) {
    budget_.count_iteration();
    const Score score =
        costs_.score(trial_.groups(), score_.cycles - temperature * std::log(moves_.fraction()));
    if (!score.is_finite() || (temperature == Cycles(0) && score_.beats(score))) return;
    std::swap(current_, trial_);
    score_ = score;
    keep_if_best(current_, score);
  }

  void keep_if_best(const Partition& partition, const Score& score) {
    // It is small, since a gain in one block comes many times.
    constexpr double kTellingGain = 5e-4;
    if (!score.is_finite() || !score.beats(best_score_)) return;
    if (score.cycles < best_score_.cycles * (1 - kTellingGain))
      tiled_at_gain_ = costs_.groups_tiled();
    best_ = partition.cuts();
    best_score_ = score;
    if (!blocks_.empty()) leaders_.push_back({best_, score});
    report_best();
  }

  void report_best() {
    budget_.found(best_score_.cycles, goal_.is_roofline() ? "analytic" : "estimated");
  }

  const Goal& goal_;
  Budget& budget_;
  RepeatedBlocks blocks_;
  GroupCosts costs_;
  Moves moves_;
  Partition current_;
  Partition trial_;
  Score score_;
  std::vector<Cut> best_;
  Score best_score_;
  std::vector<Rated<std::vector<Cut>>> leaders_;  // of this round, in a network of blocks
  std::int64_t tiled_at_gain_ = 0;
  std::optional<SearchEnd> cut_short_;
};

}  // namespace

Schedule schedule_of(const Goal& goal, const Mapping& mapping) {
  Schedule schedule;
  for (const auto& [group, choice] : mapping)
    schedule.subgraphs.push_back(subgraph_of(goal, group, choice));
  return schedule;
}

Schedule finished_schedule(const Goal& goal, const Mapping& mapping) {
  Schedule schedule = schedule_of(goal, mapping);
  overlap_collectives(goal, schedule);
  plan_memories(goal.workload, goal.hardware, schedule);
  return schedule;
}

Annealed anneal(const Goal& goal, const Mapping& start, std::uint64_t seed, Budget& budget) {
  return Annealing(goal, start, seed, budget).run(start);
}

}  // namespace tilesim
