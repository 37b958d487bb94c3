#pragma once

#include "sim/analytic/regularity.h"
#include "sim/lowering/subgraph_plan.h"
#include "sim/search/group.h"

namespace tilesim {

// Tries tiles on one group, which is in order.
class TileJudge {
 public:
  TileJudge(const Goal& goal, const Group& group);

  const Fusion& fusion() const { return fusion_; }
  const Regularity& regularity() const { return regularity_; }

  // The working set of a few large steps: quick, and never above the true peak.
  Bytes space_for(const Granularity& granularity);
  bool keeps_rules(const TileChoice& choice);
  // The worst score if it does not fit, breaks a rule, or takes longer than `limit`.
  Score score(const TileChoice& choice, Cycles limit);
  // The same from samples, if it has many steps and no closed form. It may not really fit.
  Score quick_score(const TileChoice& choice, Cycles limit);
  bool may_sample() const { return !regularity_.holds || goal_.hardware.cores > 1; }

 private:
  Subgraph& adopt(const TileChoice& choice);
  bool has_too_many_steps(const SubgraphPlan& plan) const;
  double steps_to_make(const SubgraphPlan& plan) const;
  Score rate(const TileChoice& choice, Cycles limit, bool must_be_exact);
  template <class Sum>
  Score add_up(Sum sum, const SubgraphPlan& plan, bool samples, double share, Cycles limit) const;

  const Goal& goal_;
  const Group& group_;
  Fusion fusion_;
  Regularity regularity_;
  Schedule trial_;  // of one subgraph
  bool outputs_reversed_ = false;
};

}  // namespace tilesim
