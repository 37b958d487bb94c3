#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sim/evaluate/engine/fast/skip.h"
#include "sim/evaluate/engine/fast/tile_weights.h"

namespace tilesim {

// A trial only ranks one kernel against others. A result is for the user, so its counts are exact,
// and it skips nothing where that would gain only milliseconds.
enum class Purpose : std::uint8_t { kTrial, kResult };

// For so long a DRAM has to be watched, for its refresh to take a fair share. Zero if it has none.
Cycles time_to_average_refresh(const Hardware& hardware);

// Which parts of a kernel's loops are steady: over planes, lines of tiles, tiles, and k. Each loop
// keeps its first turns, in which the pipeline and the cache fill, and its last, which may be
// ragged.
class SkipPlan {
 public:
  SkipPlan(const Kernel& kernel, const Estimate& estimate, Estimator& estimator, Purpose purpose);

  bool may_skip() const { return !waves_.empty() || steps_repeat_; }
  // About how much of the kernel it will not skip.
  double simulated_share() const;
  // In waves, in the order of their ends. One may lie within the timed turns of another.
  const std::vector<Skip>& of_waves() const { return waves_; }
  // In the steps of a tile of that wave.
  std::optional<Skip> of_steps(std::int64_t wave, std::int64_t steps) const;
  std::int64_t waves_of_line() const { return waves_of_line_; }
  // As under a mask. Tiles then resume at different places.
  bool rows_differ() const { return rows_differ_; }
  TileWeights& weights() const { return *weights_; }

 private:
  void choose_lengths(const Estimate& estimate, Purpose purpose);
  void plan_waves(const Estimate& estimate, Purpose purpose);
  void choose_turns(const Estimate& estimate);
  void plan_loop(std::size_t level, std::int64_t first_tile, std::int64_t end_tile);
  void plan_one_window(Purpose purpose);
  void plan_windows();
  void plan_uneven_groups(std::int64_t groups, const Estimate& estimate);
  void adopt_if_better(const std::vector<Skip>& skips);
  bool timed_turns_stand_for(const Skip& skip) const;
  bool loads_cores_evenly(const Skip& skip) const;
  bool loads_slots_evenly() const;
  bool gains_too_little() const;
  std::int64_t waves_for(Cycles time, std::int64_t steps) const;

  const Kernel& kernel_;
  std::int64_t cores_;
  Cycles step_time_;
  double steps_in_tile_;
  Cycles warm_up_;
  Cycles timed_;
  std::int64_t settling_waves_ = 0;
  std::int64_t least_timed_waves_ = 2;
  int retries_;
  bool rows_differ_;
  bool steps_repeat_ = false;
  // The shared memories have time to spare, so a tile's time depends little on the others.
  bool is_bound_by_cores_ = false;
  double unsteady_waves_ = 0;  // until the cache is full of this kernel's own lines
  bool writes_back_in_bursts_ = false;
  std::int64_t waves_of_line_ = 1;
  std::vector<std::int64_t> turns_;  // the tiles in one turn of each loop, outermost first
  std::size_t level_within_line_ = 2;
  std::vector<Skip> waves_;
  std::unique_ptr<TileWeights> weights_;
};

}  // namespace tilesim
