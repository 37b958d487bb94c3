#include <benchmark/benchmark.h>

#include "sim/analytic/closed_form.h"
#include "sim/formats/config/resolve.h"
#include "sim/formats/workload_file.h"
#include "sim/search/plain_schedule.h"

namespace tilesim {
namespace {

// A transformer block from scratch, with no cache. Items are schedules; the argument is k.
template <SubgraphCost (*cost)(const SubgraphPlan&, const Hardware&)>
void cost_schedule(benchmark::State& state) {
  const Setup setup = set_up(load_workload("schedules/block-prefill.yaml"), Config::load("npu"));
  Schedule schedule = plain_schedule(setup.workload, setup.hardware);
  for (Subgraph& subgraph : schedule.subgraphs) subgraph.granularity = {128, 128, state.range(0)};
  double steps = 0;
  while (state.KeepRunning()) {
    steps = 0;
    for (const Subgraph& subgraph : schedule.subgraphs)
      steps += cost(SubgraphPlan(setup.workload, subgraph, {}), setup.hardware).steps;
  }
  state.SetItemsProcessed(state.iterations());
  state.counters["subgraphs"] = schedule.subgraphs.size();
  state.counters["steps"] = steps;
}

BENCHMARK(cost_schedule<closed_form_cost>)->Arg(1)->Arg(128)->Unit(benchmark::kMicrosecond);
BENCHMARK(cost_schedule<cost_subgraph>)->Arg(1)->Arg(128)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace tilesim
