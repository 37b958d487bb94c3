#include "sim/search/annealing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/search/group_costs.h"
#include "sim/search/moves.h"

namespace tilesim {
namespace {

// Temperatures are shares of an average group's cycles, and lengths are in moves for each op.
constexpr std::array kStartTemperatures{0.03, 0.1, 0.01, 0.3};
constexpr double kEndTemperature = 3e-4;
constexpr double kFirstRound = 30;
constexpr double kLongestRound = 1500;
constexpr double kRoundGrowth = 1.5;
// It has converged after so many moves for each op with no gain.
constexpr double kPatience = 15'000;

// Rounds of simulated annealing, each from the best partition so far. Their lengths do not depend
// on the clock, which only cuts the search short.
class Annealing {
 public:
  Annealing(const Goal& goal, std::uint64_t seed, Budget& budget)
      : goal_(goal),
        budget_(budget),
        costs_(goal, budget),
        moves_(goal.workload, seed),
        current_(goal),
        trial_(goal) {}

  Annealed run(const Draft& start) {
    for (const auto& [group, choice] : start) {
      best_score_ += costs_.tile(group, choice).score;
      best_.push_back(
          {goal_.workload[group.ops.back()].output, static_cast<std::int32_t>(best_.size())});
    }
    if (!best_score_.is_finite() || start.empty()) return {start};
    budget_.found(best_score_.cycles);
    const SearchEnd end = run_rounds();
    current_.assign(best_);
    Draft draft;
    for (const Group& group : current_.groups())
      draft.push_back({in_order(goal_.workload, group), costs_.tile(group).choice});
    return {draft, end};
  }

 private:
  SearchEnd run_rounds() {
    const Cycles bound = costs_.lower_bound();
    double length = kFirstRound;
    double fruitless = 0;
    for (std::size_t round = 0; fruitless < kPatience; ++round) {
      const Score before = best_score_;
      // With the bound reached, one more cold round looks for fewer steps.
      const bool is_optimal = best_score_.reaches(bound);
      const bool is_cold = round == 0 || is_optimal;
      const double heat = is_cold ? 0 : kStartTemperatures[(round - 1) % kStartTemperatures.size()];
      if (const std::optional<SearchEnd> end = run_round(is_cold ? kFirstRound : length, heat))
        return *end;
      if (is_optimal) return SearchEnd::kLowerBound;
      fruitless = before.reaches(best_score_.cycles) ? fruitless + length : 0;
      length = std::min(length * kRoundGrowth, kLongestRound);
    }
    return SearchEnd::kConverged;
  }

  std::optional<SearchEnd> run_round(double length, double heat) {
    current_.assign(best_);
    score_ = best_score_;
    const auto moves = static_cast<std::int64_t>(length) * std::ssize(goal_.workload.ops);
    Cycles temperature = score_.cycles * (heat / static_cast<double>(current_.groups().size()));
    const double cooling = heat > 0 ? std::pow(kEndTemperature / heat, 1.0 / moves) : 0;
    for (std::int64_t move = 0; move < moves; ++move) {
      if (!budget_.has_iterations()) return SearchEnd::kIterations;
      if (const std::optional<SearchEnd> end = budget_.overrun()) return end;
      if (propose()) judge(temperature);
      temperature = temperature * cooling;
    }
    return std::nullopt;
  }

  // One change, or a few in one neighbourhood: a gain often needs both a cut and a retention.
  bool propose() {
    OpId op = moves_.any_op();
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

  void judge(Cycles temperature) {
    budget_.count_iteration();
    const Score score =
        costs_.score(trial_.groups(), score_.cycles - temperature * std::log(moves_.fraction()));
    if (!score.is_finite() || (temperature == Cycles(0) && score_.beats(score))) return;
    std::swap(current_, trial_);
    score_ = score;
    if (!score.beats(best_score_)) return;
    best_ = current_.cuts();
    best_score_ = score;
    budget_.found(score.cycles);
  }

  const Goal& goal_;
  Budget& budget_;
  GroupCosts costs_;
  Moves moves_;
  Partition current_;
  Partition trial_;
  Score score_;
  std::vector<Cut> best_;
  Score best_score_;
};

}  // namespace

Schedule schedule_of(const Workload& workload, const Draft& draft) {
  Schedule schedule;
  for (const auto& [group, choice] : draft)
    schedule.subgraphs.push_back(subgraph_of(workload, group, choice));
  return schedule;
}

Annealed anneal(const Goal& goal, const Draft& start, std::uint64_t seed, Budget& budget) {
  return Annealing(goal, seed, budget).run(start);
}

}  // namespace tilesim
