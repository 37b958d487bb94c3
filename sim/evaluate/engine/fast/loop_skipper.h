#pragma once

#include <map>
#include <vector>

#include "sim/evaluate/engine/fast/machine_access.h"
#include "sim/evaluate/engine/fast/skip_plan.h"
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
  // How far a core has come, as if it had skipped nothing.
  struct Progress {
    Cycles time;
    double weight = 0;  // of its tiles, or for the loop over k its steps
    Usage of_machine;   // simulated
    Usage skipped;      // by this core
    double stored = 0;
  };
  struct CoreState {
    Cycles last_fetch;
    Cycles skipped_time;
    Usage skipped_usage;
    double weight = 0;
    double stored = 0;
    std::size_t phase = 0;
    std::size_t next_event = 0;
    std::map<std::size_t, Progress> timing;  // the start of each skip's timed turns
    std::optional<Skip> skip_of_tile;
    Progress timing_of_tile;
  };
  // What skipped turns would have done to a cache, in bytes.
  struct Extrapolated {
    double hits = 0;
    double misses = 0;
    double stored = 0;
  };
  // One skip, over all cores. Their timings are pooled, since a single core's is noisy.
  struct Pool {
    Cycles time;
    double weight = 0;
    std::map<int, double> skipped_weight;  // by core
    int cores_past = 0;
    Extrapolated in_cache;
    std::optional<Bytes> first_misses;  // of the machine, while the first core was timed
  };
  struct Event {
    std::int64_t wave;
    bool skips;  // or else starts the timing
    std::size_t skip;
  };
  using PoolKey = std::tuple<std::size_t, std::int64_t, bool>;  // phase, skip or wave, over k

  void steer_steps(int core, const StepTasks& step, StepStream& stream);
  void steer_waves(int core, StepStream& stream);
  Progress progress_of(const CoreState& state, double weight) const;
  Extrapolated extrapolate(int core, const PoolKey& key, const Progress& from, const Progress& to,
                           double weight);
  void pass_skip(std::size_t phase, std::size_t skip, const Extrapolated& of_core);

  const Kernel& kernel_;
  const MachineAccess& machine_;
  SkipPlan plan_;
  std::vector<Event> events_;
  std::vector<CoreState> cores_;
  std::map<PoolKey, Pool> pools_;
  Bytes misses_at_start_;
  bool has_skipped_ = false;
  bool skips_steps_ = false;
  std::optional<double> all_misses_;  // of the kernel, where replays stand for all its waves
  double more_misses_ = 0;            // that replays found, beyond what was extrapolated
};

}  // namespace tilesim
