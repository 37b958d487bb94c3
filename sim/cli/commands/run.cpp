#include "sim/cli/commands.h"
#include "sim/cli/evaluation.h"
#include "sim/cli/inputs.h"
#include "sim/cli/tracing.h"

namespace tilesim {
namespace {

Exit run_simulation(const Arguments& arguments) {
  const Inputs inputs(arguments);
  Results results = check_schedule(inputs, schedule_paths(arguments)[0], arguments);
  SimulationOptions options{.verify = arguments.has("verify")};
  const std::unique_ptr<TraceWriter> trace = trace_writer_of(arguments, inputs, results);
  if (trace) options.observers.push_back(trace.get());
  simulate_schedule(results, options);
  if (trace) trace->commit();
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
  return {"run",
          "WORKLOAD [SCHEDULE]",
          "Simulates a schedule, tile by tile.\nWith no schedule, a plain one is made.",
          {"tilesim run schedules/mlp.yaml schedules/mlp-fused.yaml --set compute.rows=64 --verify",
           "tilesim run schedules/mlp.yaml --trace mlp.db --trace-subgraphs 0"},
          hardware_options() + workload_options() + own + tracing_options(),
          run_simulation};
}

}  // namespace tilesim
