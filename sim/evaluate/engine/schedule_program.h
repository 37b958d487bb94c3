#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>

#include "sim/evaluate/engine/datapath.h"
#include "sim/evaluate/engine/fast/kernel_counts.h"
#include "sim/evaluate/engine/fast/loop_skipper.h"
#include "sim/evaluate/engine/fast/segments.h"
#include "sim/evaluate/engine/observer.h"
#include "sim/evaluate/engine/task_graph.h"
#include "sim/ir/program/step_stream.h"

namespace tilesim {

// A schedule as a stream of tasks for each core.
class ScheduleProgram final : public Program {
 public:
  struct Options {
    bool with_values = false;
    Observer* observer = nullptr;
    std::function<void(std::int64_t)> progress;
    const Segment* segment = nullptr;  // or else all of the schedule
    const MachineAccess* machine = nullptr;
    bool skips_loops = false;
    Purpose purpose = Purpose::kResult;
  };

  ScheduleProgram(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
                  const Concurrency& concurrency, Options options);

  // Of each subgraph that it ran.
  const std::deque<Skipped>& skipped() const { return skipped_; }

  int lanes() const override { return concurrency_.has_overlapping_work() ? kMostLanes : 1; }
  std::optional<SubgraphTasks> next_subgraph() override;
  void open_subgraph() override;
  void close_subgraph() override;
  void begin_kernel(const KernelLaunch& launch) override;
  void end_kernel(const KernelLaunch& launch) override;
  bool next_step(int core, int lane, int slot, StepTasks& step) override;

 private:
  // One seat's part of a kernel.
  struct Share {
    Share(const Workload& workload, const Kernel& kernel, int seat, int address_range)
        : steps(kernel, seat, StepStream::kMovesSteadySteps),
          datapath(workload, kernel, seat, address_range) {}

    StepStream steps;
    Datapath datapath;
  };
  // A subgraph, from when the machine has asked for it until it has ended.
  struct Issued {
    std::size_t index = 0;
    std::shared_ptr<const SubgraphPlan> plan;
    std::size_t warmed_by = 0;
    TaskId first_kernel = 0;
    StepWaits waits;
    Skipped* counts = nullptr;
    std::vector<bool> has_prefetched;  // by seat of its first kernel
  };
  struct Lane {
    Issued* subgraph = nullptr;
    const Kernel* kernel = nullptr;  // null if the plan has none
    Issued* prefetches_for = nullptr;
    std::deque<Share> shares;  // of the seats that may have tiles
    std::optional<LoopSkipper> skipper;
    std::optional<KernelCounts> counts;
    int kernels_begun = 0;
  };

  void warm_cache_for(const Issued& subgraph);
  void plan_skips(Lane& lane);
  void drop_prefetched_loads(StepTasks& step) const;
  bool prefetch_step(int core, int lane, int slot, StepTasks& step);

  const Workload& workload_;
  const Schedule& schedule_;
  const Hardware& hardware_;
  const Concurrency& concurrency_;
  Options options_;
  PlanStream plans_;
  TaskGraph tasks_;
  std::deque<Issued> issued_;
  std::shared_ptr<const SubgraphPlan> closed_;  // observers hear of its end after the program
  std::array<Lane, kMostLanes> lanes_;
  std::vector<std::int64_t> steps_of_core_;  // in subgraphs that have run side by side
  std::int64_t steps_begun_ = 0;
  Estimator estimator_;
  std::deque<Skipped> skipped_;
};

}  // namespace tilesim
