#include "sim/cli/evaluation.h"

#include <nlohmann/json.hpp>

#include "sim/base/error.h"
#include "sim/cli/progress_bar.h"
#include "sim/formats/schedule_file.h"
#include "sim/report/results_json.h"
#include "sim/report/results_text.h"
#include "sim/search/plain_schedule.h"

namespace tilesim {

Results check_schedule(const Inputs& inputs, const std::string& path, const Arguments& arguments) {
  const Workload& workload = inputs.setup.workload;
  const Hardware& hardware = inputs.setup.hardware;
  Results results{
      workload, hardware, inputs.name, path,
      path.empty() ? plain_schedule(workload, hardware) : load_schedule(path, workload)};
  results.verdict = at_place(path.empty() ? inputs.name : path, [&] {
    return check(workload, results.schedule, hardware, arguments.has("strict"));
  });
  return results;
}

void simulate_schedule(Results& results, SimulationOptions options) {
  if (!results.verdict.valid()) return;
  at_place(results.workload_name, [&] { require_simulable(results.verdict.cycles()); });
  ProgressBar bar("simulating");
  options.progress = [&, steps = static_cast<double>(results.verdict.steps())](std::int64_t begun) {
    bar.show(static_cast<double>(begun) / steps);
  };
  results.run = simulate(results.workload, results.schedule, results.hardware, options);
}

void print_results(const Results& results, const Arguments& arguments) {
  fmt::print("{}",
             arguments.has("json") ? json_text(results_json(results)) : results_text(results));
}

}  // namespace tilesim
