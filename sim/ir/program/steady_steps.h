#pragma once

#include <vector>

#include "sim/ir/program/step_builder.h"

namespace tilesim {

// Most steps of a long tile differ only in where their boxes lie along k. So one that is at hand is
// moved to its new place, for a fifth of what it takes to build it.
class SteadySteps {
 public:
  static constexpr std::int64_t kFewestSteps = 12;  // of a tile in which that pays

  explicit SteadySteps(const Kernel& kernel);

  // `builder` has just entered a tile of so many steps.
  void enter_tile(const StepBuilder& builder, std::int64_t count);

  // Call with each step that is built.
  void learn(StepTasks& step);

  // Turns an earlier step of the same run into step `index`. False if it has to be built.
  bool move(StepTasks& step, std::int64_t index) const;

 private:
  bool may_move(const StepTasks& step) const;

  const Kernel& kernel_;
  bool steps_repeat_;
  std::int64_t history_;
  std::vector<std::int64_t> uneven_;

  // The tile's longest run of like steps.
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::uint64_t run_ = 0;

  // Two neighbouring steps show how far each range moves.
  std::int64_t seen_ = -1;
  bool has_learnt_ = false;
  std::vector<Index> moves_;
  std::vector<std::int64_t> dependencies_;
};

}  // namespace tilesim
