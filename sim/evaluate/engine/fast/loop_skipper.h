#pragma once

#include <map>
#include <vector>

#include "sim/evaluate/engine/fast/machine_access.h"
#include "sim/evaluate/engine/fast/skip_plan.h"
#include "sim/evaluate/engine/fast/timed_turns.h"
#include "sim/ir/program/step_stream.h"

namespace tilesim {

// Steers the cores of one kernel past the steady parts of its loops, and works out what those would
// have taken from the turns before them. With several resident tiles, each seat counts as a core.
class LoopSkipper {
 public:
  LoopSkipper(const Kernel& kernel, SkipPlan plan, const MachineAccess& machine);

  // Call with each step as it is fetched. It may move `stream` on.
  void after_fetch(int core, const StepTasks& step, StepStream& stream);
  // Once the kernel is done.
  bool has_skipped() const { return has_skipped_; }
  Cycles skipped_time() const;
  Usage skipped_usage() const;

 private:
  // The phase, the skip of waves or else the wave, whether it is over k, and the first timed turn.
  using SampleKey = std::tuple<std::size_t, std::int64_t, bool, std::int64_t>;
  // The timed turns of one skip, over all cores.
  struct Sample {
    TimedTurns turns;
    std::optional<Bytes> first_misses;  // of the machine, while the first core was timed
  };
  // How far a core has come, as if it had skipped nothing.
  struct Progress {
    TimedTurns::Turns mark;
    Usage of_machine;  // simulated
    Usage skipped;     // by this core
    double stored = 0;
  };
  // A core on its way to a skip.
  struct Timing {
    Skip skip;
    std::int64_t number = 0;  // as in its SampleKey
    bool is_over_k = false;
    Sample* sample = nullptr;  // from its first timed turn on
    Progress start;
  };
  struct CoreState {
    Cycles last_fetch;
    Cycles skipped_time;
    Usage skipped_usage;
    double weight = 0;
    double stored = 0;
    std::size_t phase = 0;
    std::size_t begun = 0;         // of the skips of waves, in the order of `by_start_`
    std::vector<Timing> of_waves;  // the innermost last
    std::optional<Timing> of_steps;
  };
  // What skipped turns would have done to a cache, in bytes.
  struct Extrapolated {
    double hits = 0;
    double misses = 0;
    double stored = 0;
  };
  // A skip of waves that not all cores have passed yet.
  struct Passing {
    int cores = 0;
    Extrapolated in_cache;
  };
  enum class Turn : std::uint8_t { kSimulate, kSkip, kGiveUp };

  void steer_steps(int core, const StepTasks& step, StepStream& stream);
  void steer_waves(int core, StepStream& stream);
  Turn before_turn(int core, Timing& timing, std::int64_t turn, double weight);
  Extrapolated extrapolate(int core, const Timing& timing, double weight_so_far, double skipped);
  void pass_skip(std::size_t phase, const Timing& timing, const Extrapolated& of_core);

  const Kernel& kernel_;
  const MachineAccess& machine_;
  SkipPlan plan_;
  std::vector<std::size_t> by_start_;  // the skips of waves, an outer one before those in it
  std::vector<CoreState> cores_;
  std::map<SampleKey, Sample> samples_;
  std::map<std::pair<std::size_t, std::int64_t>, Passing> passing_;  // by phase and skip
  Bytes misses_at_start_;
  bool has_skipped_ = false;
  bool skips_steps_ = false;
  std::optional<double> all_misses_;  // of the kernel, where replays stand for all its waves
  double more_misses_ = 0;            // that replays found, beyond what was extrapolated
};

}  // namespace tilesim
