#pragma once

#include <optional>
#include <string>

#include "sim/cli/command.h"
#include "sim/engine/simulate.h"
#include "sim/formats/config/resolve.h"
#include "sim/report/results.h"

// What the commands share: their common options, and the files that those name.
namespace tilesim {

Options hardware_options();  // --hw, --set
Options workload_options();  // what is needed to read a workload
Option json_option();
Option strict_option();

// The config of --hw, or else `preset`, with --set applied.
Config config_of(const Arguments& arguments, const std::string& preset);
WorkloadSpec workload_of(const Arguments& arguments, const std::string& path);

// The workload of the first operand, on its hardware.
struct Inputs {
  explicit Inputs(const Arguments& arguments);

  std::string name;
  WorkloadSpec spec;
  Config config;
  Setup setup;
};

// The operands after the first, or one empty path, which stands for the plain schedule.
std::vector<std::string> schedule_paths(const Arguments& arguments);

Results check_schedule(const Inputs& inputs, const std::string& path, const Arguments& arguments);

// Fills in `results.run` if the schedule is valid, with a progress bar if that takes long.
void simulate_schedule(Results& results, SimulationOptions options);

// As text or as JSON.
void print_results(const Results& results, const Arguments& arguments);

// Refuses to let `output` replace an operand or the --hw file.
void require_no_input_at(const std::string& output, const Arguments& arguments);

}  // namespace tilesim
