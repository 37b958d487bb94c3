#pragma once

#include "sim/lowering/subgraph_plan.h"
#include "sim/search/dram_rates.h"

namespace tilesim {

// A roofline that also sees array fill, padding, DRAM bursts, latency, the room for buffers, and
// the start and end of the pipeline. It only steers the search towards what is worth simulating.
class PipelineEstimate {
 public:
  // A core runs `share` of the steps that are added for it.
  PipelineEstimate(const SubgraphPlan& plan, const Hardware& hardware, DramRates& dram,
                   double share);

  // Give it the cores one after another.
  void add(int core, const Step& step, std::int64_t times);
  Cycles cycles() const { return longest_; }

 private:
  // A step's stages run in order, so a unit is taken from its first stage to the end of its last.
  struct Busy {
    Cycles all;
    Cycles longest_unit;
  };

  Busy compute_time(const Step& step) const;
  Cycles transfer_time(const Piece& piece, Bandwidth link) const;
  Cycles load_time(const Step& step) const;

  const SubgraphPlan& plan_;
  const Hardware& hardware_;
  DramRates& dram_;
  double share_;
  double busy_cores_;
  int core_ = 0;
  Cycles steady_;    // of this core, with the pipeline full
  Cycles unhidden_;  // what filling and draining it adds
  Cycles longest_;
};

}  // namespace tilesim
