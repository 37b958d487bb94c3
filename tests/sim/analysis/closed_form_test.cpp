#include "sim/ir/program/step_classes.h"
#include "tests/support/random_job.h"

namespace tilesim::test {
namespace {

auto counts_of(const SubgraphCost& cost) {
  return std::array{cost.steps,
                    cost.loads,
                    cost.loaded.elements.count(),
                    cost.loaded.bytes.count(),
                    cost.stored.elements.count(),
                    cost.stored.bytes.count(),
                    cost.working_set_elements.count(),
                    cost.working_set.scratchpad().count()};
}

// With small tiles, which make long runs, and equal sizes, which make pieces coincide.
void expect_stepped_figures(const tilesim::Setup& setup, RandomJobs& random) {
  Schedule schedule = random.schedule(setup.workload);
  for (std::size_t index = 0; index < schedule.subgraphs.size(); ++index) {
    Subgraph& subgraph = schedule.subgraphs[index];
    std::erase_if(subgraph.ops, [&](OpId op) { return setup.workload[op].is_free; });
    if (subgraph.ops.empty()) continue;
    if (subgraph.tile_order.empty() && random.between(0, 3) > 0)
      subgraph.granularity = {random.between(1, 6), random.between(1, 6), random.between(1, 6)};
    if (!setup.workload.is_numbered && random.between(0, 1) == 0) random.use_version_2(subgraph);
    const SubgraphPlan plan(setup.workload, setup.hardware, subgraph, schedule.resident_in(index));
    const SubgraphCost stepped = cost_subgraph(plan);
    const SubgraphCost closed = closed_form_cost(plan);
    ASSERT_EQ(counts_of(closed), counts_of(stepped));
    for (const auto time : {&SubgraphCost::cycles, &SubgraphCost::compute, &SubgraphCost::memory})
      ASSERT_NEAR((closed.*time).count(), (stepped.*time).count(), (stepped.*time).count() * 1e-10);
  }
}

TEST(ClosedForm, EqualsTheSteppedFiguresOnRandomProblems) {
  const Config one_core = Config::load("contest");
  const Config three_cores = one_core.with({"cores=3"});
  for (unsigned seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomJobs random(seed);
    expect_stepped_figures(set_up(random.problem(), seed % 5 == 0 ? three_cores : one_core),
                           random);
  }
}

constexpr std::array kAwkwardWorkloads{
    // One tensor in many roles.
    R"(
tensors: {x: {shape: [24, 24]}}
ops:
  - {name: a, type: matmul, inputs: [x, x], output: a}
  - {name: b, type: add, inputs: [a, x], output: b}
  - {name: c, type: matmul, inputs: [b, b], output: c, transpose_b: true}
  - {name: d, type: matmul, inputs: [x, c], output: d, transpose_a: true}
  - {name: e, type: mul, inputs: [d, a], output: e}
)",
    // Batches, broadcasts, a bias, a storage tiling, and outputs of unequal ranks.
    R"(
tensors:
  x: {shape: [3, 4, 7, 10], dtype: bf16}
  w: {shape: [4, 10, 9], dtype: int4}
  v: {shape: [10, 13]}
  bias: {shape: [9]}
  scale: {shape: [3, 1, 7, 1]}
ops:
  - {name: a, type: gemm, inputs: [x, w, bias], output: a}
  - {name: b, type: mul, inputs: [a, scale], output: b, tiling: [2, 4]}
  - {name: c, type: matmul, inputs: [b, w], output: c, transpose_b: true}
  - {name: d, type: matmul, inputs: [c, v], output: d}
  - {name: e, type: relu, inputs: [v], output: e}
)",
    // Ops that need whole lanes, or move an axis.
    R"(
tensors: {x: {shape: [9, 9, 9]}, scale: {shape: [9]}}
ops:
  - {name: a, type: layer_norm, inputs: [x, scale], output: a}
  - {name: b, type: reduce_sum, inputs: [a], output: b, axes: [2], keepdims: false}
  - {name: c, type: matmul, inputs: [a, b], output: c}
  - {name: d, type: softmax, inputs: [c], output: d, axis: 1}
  - {name: e, type: reduce_max, inputs: [x], output: e, axes: [0]}
  - {name: f, type: add, inputs: [d, e, b], output: f}
)",
    // Masks, grouped heads, and convolutions whose steps repeat.
    R"(
tensors: {q: {shape: [2, 4, 19, 3]}, k: {shape: [2, 2, 29, 3]}, w: {shape: [5, 4, 1, 2]}, f: {shape: [7, 5, 1, 1]}}
ops:
  - {name: a, type: attention, inputs: [q, k, k], output: a, causal: true, window: 17}
  - {name: b, type: attention, inputs: [a, q, q], output: b, causal: true}
  - {name: c, type: conv, inputs: [b, w], output: c, padding: 1}
  - {name: d, type: conv, inputs: [c, f], output: d}
)",
    // Ops whose steps are all made.
    R"(
tensors: {x: {shape: [2, 4, 9, 9]}, w: {shape: [6, 2, 3, 3]}, table: {shape: [20, 9]}, ids: {shape: [9]}}
ops:
  - {name: a, type: conv, inputs: [x, w], output: a, padding: 1, groups: 2}
  - {name: b, type: relu, inputs: [a], output: b}
  - {name: c, type: gather, inputs: [table, ids], output: c}
  - {name: d, type: add, inputs: [b, c], output: d}
  - {name: e, type: max_pool, inputs: [d], output: e, kernel: 2}
)"};

TEST(ClosedForm, EqualsTheSteppedFiguresOnAwkwardWorkloads) {
  for (const char* workload : kAwkwardWorkloads) {
    for (const char* cores : {"cores=1", "cores=4"}) {
      const Job job = job_of(workload, "", "edge-npu", {cores});
      for (unsigned seed = 0; seed < (job.hardware.cores == 1 ? 150 : 20) && !HasFailure();
           ++seed) {
        SCOPED_TRACE(fmt::format("seed {}, {}, {}", seed, cores, workload));
        RandomJobs random(seed);
        expect_stepped_figures(job, random);
      }
    }
  }
}

constexpr const char* kLargeMatmul = R"(
tensors: {a: {shape: [4096, 4096]}, b: {shape: [4096, 4096]}}
ops: [{name: m, type: matmul, inputs: [a, b], output: c}]
)";

TEST(ClosedForm, MakesADozenStepsOfSixtySevenMillion) {
  const Job job = job_of(kLargeMatmul, "{subgraphs: [[m]], granularities: [[32, 32, 1]]}", "npu");
  const SubgraphPlan plan(job.workload, job.hardware, job.schedule.subgraphs[0]);
  std::int64_t made = 0;
  std::int64_t counted = 0;
  for_each_step_class(
      plan.kernels[0], plan.kernels[0].nest(),
      [&](const StepTasks& /*step*/, std::int64_t times, const DealtTiles& /*tiles*/) {
        counted += times;
        return ++made < 100;
      });
  EXPECT_EQ(made, 2 * 2 * 3);
  EXPECT_EQ(counted, 128 * 128 * 4096);
}

}  // namespace
}  // namespace tilesim::test
