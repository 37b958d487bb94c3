#pragma once

#include <string>

#include "sim/cli/inputs.h"
#include "sim/engine/simulate.h"
#include "sim/report/results.h"

// The stages that check, run and compare take a schedule through.
namespace tilesim {

// An empty path stands for the plain schedule.
Results check_schedule(const Inputs& inputs, const std::string& path, const Arguments& arguments);

// Fills in `results.run` if the schedule is valid, with a progress bar if that takes long.
void simulate_schedule(Results& results, SimulationOptions options);

// As text or as JSON.
void print_results(const Results& results, const Arguments& arguments);

}  // namespace tilesim
