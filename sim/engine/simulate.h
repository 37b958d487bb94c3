#pragma once

#include <functional>
#include <vector>

#include "sim/engine/observer.h"
#include "sim/hardware/hardware.h"

namespace tilesim {

struct SimulationOptions {
  // Moves seeded values too, and compares what is stored with a plain evaluation of the graph.
  bool verify = false;
  std::vector<Observer*> observers;
  // Called now and then with the number of steps begun, in the simulation's own process.
  std::function<void(std::int64_t)> progress;
};

// Executes a schedule that check() found valid. Each call forks, so a program may call it any
// number of times. A deadlock, or a run past a limit, is an InputError.
Run simulate(const Workload& workload, const Schedule& schedule, const Hardware& hardware,
             const SimulationOptions& options = {});

}  // namespace tilesim
