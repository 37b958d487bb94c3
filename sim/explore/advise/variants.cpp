#include "sim/explore/advise/variants.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "sim/app/api/job_search.h"
#include "sim/base/error.h"
#include "sim/evaluate/analysis/estimate.h"
#include "sim/explore/search/local_search.h"
#include "sim/ir/schedule/defaults.h"
#include "sim/output/report/layers.h"

namespace tilesim {
namespace {

constexpr std::size_t kMostSimulatedChanges = 6;
constexpr double kClearLead = 2;
// A change is left out if its estimate is this much worse,
constexpr double kEstimateDoubt = 1.2;
// or if it takes more steps than both of these allow, which is slow to simulate.
constexpr std::int64_t kStepGrowth = 4;
constexpr std::int64_t kFewSteps = 20'000;

// The variants of one place of a schedule, and their times.
class Variants {
 public:
  Variants(const Job& job, std::size_t first, const ChangeKind& kind, TrialRunner& runner)
      : job_(job),
        first_(first),
        kind_(kind),
        runner_(runner),
        timer_(schedule_timer(job, {.fast = runner.is_fast()})) {}

  // Those that the estimate finds promising, and that have not been seen.
  std::vector<Variant> neighbours_of(const Variant& centre) {
    if (centre.count != kind_.reach) return {};
    leader_ = centre;
    seen_.insert(text_of(leader_));
    return promising(variants_of(kind_));
  }

  // With each of its subgraphs alone. A variant has to gain a little, so it is charged that.
  std::vector<Score> scores_of(const std::vector<Variant>& variants) {
    std::vector<Score> scores;
    const auto times = runner_.run(variants.size(), [&](std::size_t index, const StopCheck& stop) {
      return time_alone(variants[index], stop);
    });
    for (std::size_t index = 0; index < variants.size(); ++index) {
      scores.push_back(
          {times[index].value_or(Score::worst().cycles) *
           std::pow(1 - kLeastSaving, -static_cast<double>(variants[index].changes.size()))});
    }
    return scores;
  }

  // Of the last centre.
  Cycles estimated() const { return leader_.cost.estimated; }

 private:
  std::string text_of(const Variant& variant) const {
    return mappings_text(job_.setup.workload, variant.schedule, first_, variant.count);
  }

  std::vector<Variant> variants_of(const ChangeKind& kind) {
    const ChangeTarget target{job_.setup.workload, job_.setup.hardware,
                              leader_.schedule,    first_,
                              runner_.is_strict(), [&] { return runner_.must_stop(); },
                              runner_.is_fast()};
    std::vector<Variant> variants;
    for (const ScheduleChange& change : kind.changes(target)) {
      Variant variant = leader_;
      change(variant.schedule, first_);
      store_used_results(job_.setup.workload, variant.schedule);
      variant.changes.push_back(change);
      variant.count -= leader_.schedule.subgraphs.size() - variant.schedule.subgraphs.size();
      if (seen_.insert(text_of(variant)).second) variants.push_back(std::move(variant));
    }
    return variants;
  }

  // Fills in its cost, and gives its estimate if it is valid.
  std::optional<Cycles> estimate(Variant& variant) const {
    const Verdict verdict = check_schedule(job_, {variant.schedule}, runner_.is_strict()).verdict;
    if (!verdict.valid()) return std::nullopt;
    variant.cost = {};
    for (const SubgraphCost& cost : std::span(verdict.subgraphs).subspan(first_, variant.count)) {
      variant.cost.estimated += cost.estimated;
      variant.cost.steps += cost.steps;
    }
    return variant.cost.estimated;
  }

  bool is_worth_a_run(const Variant& variant) const {
    const auto tile = [&](const Variant& one) {
      return one.schedule.subgraphs[first_].granularity;
    };
    // As when a size that covered its axis is doubled.
    const bool changes_nothing = tile(variant) != tile(leader_) &&
                                 variant.cost.estimated == leader_.cost.estimated &&
                                 variant.cost.steps == leader_.cost.steps;
    return !changes_nothing && variant.cost.estimated < leader_.cost.estimated * kEstimateDoubt &&
           variant.cost.steps <= std::max(leader_.cost.steps * kStepGrowth, kFewSteps);
  }

  Cycles estimate_alone(const Variant& variant) const try {
    const auto& [hardware, workload] = job_.setup;
    Estimator estimator(hardware);
    Cycles sum;
    for (std::size_t index = first_; index < first_ + variant.count; ++index) {
      const Estimate estimate =
          estimator.estimate(SubgraphPlan(workload, hardware, variant.schedule.subgraphs[index],
                                          variant.schedule.resident_in(index)));
      sum += estimate.fits ? estimate.cycles : Score::worst().cycles;
    }
    return sum;
  } catch (const InputError&) {  // past a limit
    return Score::worst().cycles;
  }

  // A fast run of a whole model costs as little as a few trials, so advice makes few of those.
  void keep_clear_gains(std::vector<Variant>& variants) const {
    constexpr std::size_t kMostKept = 2;
    constexpr double kClearGain = 0.99;
    for (Variant& variant : variants) variant.cost.estimated = estimate_alone(variant);
    const Cycles most = estimate_alone(leader_) * kClearGain;
    std::erase_if(variants, [&](const Variant& one) { return !(one.cost.estimated < most); });
    std::ranges::stable_sort(variants, {}, [](const Variant& one) { return one.cost.estimated; });
    variants.resize(std::min(variants.size(), kMostKept));
  }

  std::vector<Variant> promising(std::vector<Variant> variants) {
    if (runner_.is_fast()) keep_clear_gains(variants);
    if (variants.empty()) return {};
    const auto estimates =
        runner_.run(variants.size() + 1, [&](std::size_t index, const StopCheck& /*stop*/) {
          return estimate(index < variants.size() ? variants[index] : leader_);
        });
    std::vector<Variant> kept;
    for (std::size_t index = 0; index < variants.size(); ++index) {
      if (estimates[index] && is_worth_a_run(variants[index]))
        kept.push_back(std::move(variants[index]));
    }
    std::ranges::stable_sort(kept, {}, [](const Variant& one) { return one.cost.estimated; });
    kept.resize(std::min(kept.size(), kMostSimulatedChanges));
    return kept;
  }

  std::optional<Cycles> time_alone(const Variant& variant, const StopCheck& stop) const {
    Cycles sum;
    for (std::size_t index = first_; index < first_ + variant.count; ++index) {
      const std::optional<Cycles> cycles = timer_(variant.schedule, index, stop);
      if (!cycles) return std::nullopt;
      sum += *cycles;
    }
    return sum;
  }

  const Job& job_;
  std::size_t first_;
  const ChangeKind& kind_;
  TrialRunner& runner_;
  ScheduleTimer timer_;
  Variant leader_;
  std::set<std::string> seen_;
};

}  // namespace

Variant best_variant(const Job& job, const Schedule& start, std::size_t first,
                     const ChangeKind& kind, TrialRunner& runner) {
  Variants variants(job, first, kind, runner);
  Rated<Variant> at{{start, kind.reach}};
  std::vector<Variant> nearest = variants.neighbours_of(at.choice);
  if (nearest.empty()) return at.choice;
  // A poor start is the slowest of all to simulate.
  const bool is_outclassed = nearest[0].cost.estimated * kClearLead < variants.estimated();
  at.score = is_outclassed ? Score{variants.estimated()} : variants.scores_of({at.choice})[0];
  if (!at.score.is_finite()) return at.choice;
  const auto neighbours_of = [&](const Variant& centre, std::size_t /*round*/) {
    return centre.changes.empty() ? std::move(nearest) : variants.neighbours_of(centre);
  };
  return climb(std::move(at), 1, neighbours_of, std::bind_front(&Variants::scores_of, &variants))
      .choice;
}

std::string mappings_text(const Workload& workload, const Schedule& schedule, std::size_t first,
                          std::size_t count) {
  std::vector<std::string> mappings;
  for (std::size_t index = first; index < first + count; ++index)
    mappings.push_back(fmt::format("`{}`", mapping_text(workload, schedule.subgraphs[index])));
  return fmt::format("{}", fmt::join(mappings, " then "));
}

}  // namespace tilesim
