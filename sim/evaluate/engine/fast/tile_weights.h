#pragma once

#include <array>
#include <map>

#include "sim/evaluate/analysis/estimate.h"
#include "sim/ir/program/step_builder.h"

namespace tilesim {

// How a kernel's tiles compare in time, by the estimate.
class TileWeights {
 public:
  // `by_length` says that its tiles differ only in their size and their number of steps.
  TileWeights(const Kernel& kernel, const LoopNest& nest, bool by_length, Estimator& estimator);

  bool are_alike() const { return are_alike_; }
  // Of a seat's tiles in the waves from `from` up to `to`.
  double of(int seat, std::size_t phase, std::int64_t from, std::int64_t to);
  double at(std::size_t phase, std::int64_t position);

 private:
  const Kernel& kernel_;
  Estimator& estimator_;
  bool are_alike_;
  bool size_tells_all_;
  bool looks_at_first_step_;
  StepBuilder builder_;
  ScratchStep probe_;
  // By a tile's steps and elements, the space and the tasks of its first step, and what its last
  // loads.
  std::map<std::array<std::int64_t, 5>, double> known_;
};

}  // namespace tilesim
