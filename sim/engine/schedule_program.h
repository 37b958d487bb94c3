#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "sim/engine/command_maker.h"
#include "sim/engine/datapath.h"
#include "sim/engine/observer.h"
#include "sim/lowering/step_stream.h"

namespace tilesim {

// A schedule as a stream of commands for each core.
class ScheduleProgram final : public Program {
 public:
  struct Options {
    bool with_values = false;
    Observer* observer = nullptr;
    std::function<void(std::int64_t)> progress;
    std::optional<std::size_t> only;
  };

  ScheduleProgram(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
                  Options options);

  bool next_subgraph() override;
  Bytes held_space() const override { return plan_->held_space.bytes; }
  bool next_step(int core, StepCommand& command) override;

 private:
  struct Share {
    Share(const SubgraphPlan& plan, int core, int cores)
        : steps(plan, core, cores), datapath(plan, core) {}

    StepStream steps;
    Datapath datapath;
    std::int64_t count = 0;
  };

  const Workload& workload_;
  const Schedule& schedule_;
  const Hardware& hardware_;
  Options options_;
  RetainedOwners owners_;
  CommandMaker maker_;
  std::size_t next_subgraph_ = 0;
  std::optional<SubgraphPlan> plan_;
  std::deque<Share> shares_;  // of the cores that have tiles
  std::int64_t steps_begun_ = 0;
};

}  // namespace tilesim
