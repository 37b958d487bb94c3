#include "sim/cli/simulator.h"

#include "sim/base/child_process.h"
#include "sim/engine/simulate.h"

namespace tilesim {

ScheduleTimer engine_simulator(const Workload& workload, const Hardware& hardware) {
  return [&](const Schedule& schedule, std::optional<std::size_t> only,
             const std::function<bool()>& must_stop) -> std::optional<Cycles> {
    try {
      return simulate(workload, schedule, hardware, {.only = only, .must_stop = must_stop})
          .cycles();
    } catch (const Stopped&) {
      return std::nullopt;
    }
  };
}

}  // namespace tilesim
