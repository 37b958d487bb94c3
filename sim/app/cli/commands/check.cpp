#include "sim/app/cli/commands.h"
#include "sim/app/cli/evaluation.h"
#include "sim/app/cli/inputs.h"
#include "sim/output/report/results_text.h"

namespace tilesim {
namespace {

Exit run_check(const Arguments& arguments) {
  const Job job = job_of(arguments);
  const Results results =
      check_schedule(job, schedule_at(job, schedule_paths(arguments)[0]), arguments.has("strict"));
  print_results(results, arguments);
  if (!arguments.has("json")) fmt::print("{}", choices_text(results));
  return results.verdict.valid() ? Exit::kDone : Exit::kFailed;
}

}  // namespace

Command check_command() {
  return {"check",
          "WORKLOAD [SCHEDULE]",
          "Says whether a schedule is valid, and what the roofline charges for it.\nIt does not "
          "run it. With no schedule, a plain one is made, by short trials of its kernels.",
          {"tilesim check schedules/mlp.yaml schedules/mlp-fused.yaml"},
          hardware_options() + workload_options() + Options{strict_option(), json_option()},
          run_check};
}

}  // namespace tilesim
