#include "sim/cli/commands.h"
#include "sim/cli/inputs.h"

namespace tilesim {
namespace {

Exit run_comparison(const Arguments& arguments) {
  const Inputs inputs(arguments);
  Results results = check_schedule(inputs, schedule_paths(arguments)[0], arguments);
  simulate_schedule(results, {});
  print_results(results, arguments);
  return results.run ? Exit::kDone : Exit::kFailed;
}

}  // namespace

Command compare_command() {
  return {
      "compare",
      "WORKLOAD [SCHEDULE]",
      "Sets the simulated time beside the analytic one.\nWith no schedule, a plain one is made.",
      {"tilesim compare schedules/mlp.yaml schedules/mlp-fused.yaml"},
      hardware_options() + workload_options() + Options{strict_option(), json_option()},
      run_comparison};
}

}  // namespace tilesim
