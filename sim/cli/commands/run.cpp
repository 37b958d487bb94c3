#include "sim/cli/commands.h"
#include "sim/cli/inputs.h"

namespace tilesim {
namespace {

Exit run_simulation(const Arguments& arguments) {
  const Inputs inputs(arguments);
  Results results = check_schedule(inputs, schedule_paths(arguments)[0], arguments);
  simulate_schedule(results, {.verify = arguments.has("verify")});
  print_results(results, arguments);
  const bool passed =
      results.run && (!results.run->verification || results.run->verification->passed);
  return passed ? Exit::kDone : Exit::kFailed;
}

}  // namespace

Command run_command() {
  const Options own{
      {"verify", "",
       "move seeded values too, and compare the results with a plain evaluation of the graph"},
      strict_option(),
      json_option()};
  return {
      "run",
      "WORKLOAD [SCHEDULE]",
      "Simulates a schedule, tile by tile.\nWith no schedule, a plain one is made.",
      {"tilesim run schedules/mlp.yaml schedules/mlp-fused.yaml --set compute.rows=64 --verify"},
      hardware_options() + workload_options() + own,
      run_simulation};
}

}  // namespace tilesim
