#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/evaluate/analysis/check.h"
#include "sim/evaluate/explain/gap_account.h"
#include "sim/evaluate/explain/stall_finder.h"

namespace tilesim {

using Stalls = Ledger<StallCause, kStallCauseCount>;

// The tensor or op that lost the most time in one way.
struct Culprit {
  std::int32_t id = -1;  // none
  bool is_op = false;
  Direction direction{};
  Bytes run;  // a tensor's, in its first transfer
};

struct SubgraphExplanation {
  Gap gap;
  Stalls idle;  // the mean over the cores
  std::array<Culprit, kLossCount> culprits;
  std::int64_t tiles = 0;
  std::vector<WriteBack> write_backs;
};

struct Explanation {
  std::vector<SubgraphExplanation> subgraphs;

  Causes gap() const;
  Stalls idle() const;
};

// Listens to a run of the schedule that `verdict` is about, and explains it.
class Explainer final : public Observer {
 public:
  Explainer(const Hardware& hardware, const Verdict& verdict);

  // After the run.
  const Explanation& explanation() const { return explanation_; }

  void on_time(Cycles now) override;
  void on_busy(const BusyRecord& record) override;
  void on_delay(const DelayRecord& record) override { account_->add(record); }
  void on_transfer(const TransferRecord& record) override;
  void on_dram(const DramRecord& record) override;
  void on_compute(const ComputeRecord& record) override { stalls_.on_compute(record); }
  void on_launch(Cycles from, Cycles until) override;
  void on_step(const StepRecord& record) override { account_->add(record); }
  void begin_subgraph(std::size_t index, const SubgraphPlan& plan) override;
  void on_skipped(const Skipped& skipped) override { skipped_ = skipped; }
  void on_cache_warmed(std::size_t index, const SubgraphPlan& plan) override;
  void on_whole_subgraph(std::size_t index, const SubgraphRun& whole,
                         const Usage& left_out) override;
  void end_subgraph(const SubgraphRun& run) override;
  std::string finish(const Run& run) override;
  void receive(const std::string& bytes) override;

 private:
  struct Suspect {
    Culprit culprit;
    std::array<Cycles, kLossCount> lost{};
  };

  void make_up_for_skipped(SubgraphExplanation& subgraph, const SubgraphRun& run,
                           const SubgraphCost& cost) const;
  Cycles idle_while_skipped(const SubgraphRun& run, Cycles idle) const;
  void share_out_gap();
  Suspect& suspect(std::int32_t id, bool is_op);

  const Hardware& hardware_;
  const Verdict& verdict_;
  StallFinder stalls_;
  Explanation explanation_;
  Cycles subgraph_start_;
  std::vector<SubgraphRun> side_by_side_;  // the ended ones of those that have one account
  Skipped skipped_;
  std::optional<GapAccount> account_;
  CacheAccount cache_;
  std::map<std::pair<bool, std::int32_t>, Suspect> suspects_;
};

}  // namespace tilesim
