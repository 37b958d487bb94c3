#pragma once

#include "sim/lowering/step_builder.h"

namespace tilesim {

// A cursor over one core's share of a subgraph's steps. Tiles are dealt round-robin.
class StepStream {
 public:
  explicit StepStream(const SubgraphPlan& plan, int core = 0, int cores = 1)
      : plan_(plan), builder_(plan), core_(core), cores_(cores), position_(core) {}

  // Null at the end. A step is valid until the next call.
  const Step* next();

 private:
  const SubgraphPlan& plan_;
  StepBuilder builder_;
  int core_;
  int cores_;
  std::size_t phase_ = 0;
  std::int64_t position_;  // of the next tile
  std::int64_t step_ = 0;
  std::int64_t steps_in_tile_ = 0;
};

}  // namespace tilesim
