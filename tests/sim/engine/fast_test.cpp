#include "sim/evaluate/engine/simulate.h"
#include "sim/evaluate/explain/explainer.h"
#include "tests/support/random_job.h"

namespace tilesim::test {
namespace {

constexpr const char* kFlatMemory = "dram={model: flat, bandwidth: 64 B/cycle, latency: 90 cycles}";

// Returns how many times fewer steps the fast run took.
double expect_fast_is_near_exact(const Job& job) {
  const Verdict verdict = check(job.workload, job.schedule, job.hardware);
  Explainer explainer(job.hardware, verdict);
  const tilesim::Run exact = simulate(job.workload, job.schedule, job.hardware);
  const tilesim::Run fast =
      simulate(job.workload, job.schedule, job.hardware,
               {.observers = {&explainer}, .fast = true, .verdict = &verdict});
  EXPECT_EQ(exact.simulated_steps(), verdict.steps());
  EXPECT_NEAR(fast.cycles() / exact.cycles(), 1, 0.02);
  EXPECT_NEAR(explainer.explanation().gap().sum() / fast.cycles(),
              1 - verdict.cycles() / fast.cycles(), 1e-6);
  if (!job.hardware.cache) {
    EXPECT_EQ(fast.total().usage.dram_read, exact.total().usage.dram_read);
    EXPECT_EQ(fast.total().usage.dram_written, exact.total().usage.dram_written);
  }
  return static_cast<double>(verdict.steps()) / static_cast<double>(fast.simulated_steps());
}

TEST(Fast, SkipsTheSteadyPartOfARaggedMatmul) {
  for (const char* cores : {"cores=1", "cores=3"}) {
    for (const char* order : {"raster", "column_snake", "{grouped: 4}"}) {
      SCOPED_TRACE(fmt::format("{}, {}", cores, order));
      const Job job = job_of(
          "{tensors: {a: {shape: [6000, 2100]}, b: {shape: [2100, 2500]}}, "
          "ops: [{type: matmul, inputs: [a, b], output: c}]}",
          fmt::format("{{version: 2, subgraphs: [{{ops: [c], tile: {{w: 128, h: 128, k: 64}}, "
                      "order: {}}}]}}",
                      order),
          "npu", {kFlatMemory, cores});
      EXPECT_GT(expect_fast_is_near_exact(job), 2);
    }
  }
}

TEST(Fast, WeighsCausalTilesByTheirLength) {
  const Job job = job_of(
      "{tensors: {q: {shape: [400, 1024, 64]}}, "
      "ops: [{type: attention, inputs: [q, q, q], output: y, causal: true}]}",
      "{version: 2, subgraphs: [{ops: [y], tile: {h: 128, k: 128}, order: balanced}]}", "npu",
      {kFlatMemory, "cores=3"});
  EXPECT_GT(expect_fast_is_near_exact(job), 2);
}

// Two planes are too few to skip one, but the 128 waves have long tiles.
TEST(Fast, SkipsWithinThePlanesOfALongPrompt) {
  const Job job = job_of(
      "{tensors: {q: {shape: [2, 16384, 32]}}, "
      "ops: [{type: attention, inputs: [q, q, q], output: y, causal: true}]}",
      "{version: 2, subgraphs: [{ops: [y], tile: {h: 64, k: 48}, order: balanced}]}", "npu",
      {kFlatMemory, "cores=4", "cache={capacity: 256 KiB, bandwidth: 256 B/cycle}"});
  EXPECT_GT(expect_fast_is_near_exact(job), 2);
}

// In raster order, one of four cores gets all the shortest rows and another all the longest.
TEST(Fast, DoesNotSkipWhatLoadsTheCoresUnevenly) {
  expect_fast_is_near_exact(
      job_of("{tensors: {q: {shape: [32, 1024, 128]}}, "
             "ops: [{type: attention, inputs: [q, q, q], output: y, causal: true}]}",
             "{version: 2, subgraphs: [{ops: [y], tile: {h: 128, k: 128}}]}", "npu",
             {kFlatMemory, "cores=4"}));
}

// A head is one wave, and only the first of each four fetches its keys.
TEST(Fast, TimesWholeGroupsOfHeads) {
  const Job job = job_of(
      "{tensors: {q: {shape: [64, 2048, 128]}, k: {shape: [16, 2048, 128]}, v: {shape: [16, 2048, "
      "128]}}, "
      "ops: [{type: attention, inputs: [q, k, v], output: y}]}",
      "{version: 2, subgraphs: [{ops: [y], tile: {h: 128, k: 64}}]}", "h100", {"cores=16"});
  EXPECT_GT(expect_fast_is_near_exact(job), 2);
}

TEST(Fast, TakesNoTilesForOthersThatDoOtherWork) {
  expect_fast_is_near_exact(
      job_of("{tensors: {x: {shape: [2048, 2048]}}, ops: [{type: pad, inputs: [x], output: y, "
             "pads: [1024, 0, 1024, 0]}]}",
             "{version: 2, subgraphs: [{ops: [y], tile: {w: 64, h: 16}}]}", "npu", {kFlatMemory}));
  expect_fast_is_near_exact(
      job_of("{tensors: {q: {shape: [8192, 64]}}, ops: [{type: attention, inputs: [q, q, q], "
             "output: y, window: 2048}]}",
             "{version: 2, subgraphs: [{ops: [y], tile: {h: 64, k: 64}}]}", "h100-sm"));
}

Job matmul_on_h100(int m, int n, int k, const std::string& choices) {
  return job_of(
      fmt::format("{{tensors: {{a: {{shape: [{0}, {2}]}}, b: {{shape: [{1}, {2}]}}}}, "
                  "ops: [{{type: matmul, inputs: [a, b], output: c, transpose_b: true}}]}}",
                  m, n, k),
      "{version: 2, subgraphs: [{ops: [c], " + choices + "}]}", "h100");
}

// Each wave passes more than the cache holds, so the results of the wave before leave in one burst.
TEST(Fast, DoesNotScaleABurstOfWriteBacksToTheWholeTile) {
  EXPECT_GT(expect_fast_is_near_exact(
                matmul_on_h100(16384, 512, 32768, "tile: {w: 128, h: 128, k: 64}, order: column")),
            1.2);
}

// The weights stay in the cache throughout, and the cores take many short waves to drift apart.
TEST(Fast, KeepsWhatSkippedWavesWouldHaveKeptInTheCache) {
  EXPECT_GT(
      expect_fast_is_near_exact(matmul_on_h100(65536, 4096, 512, "tile: {w: 128, h: 128, k: 64}")),
      1.5);
}

TEST(Fast, SimulatesEqualLayersOnceForEachStateOfTheCache) {
  std::string tensors = "h0: {shape: [256, 256]}";
  std::string ops;
  std::string subgraphs;
  for (int layer = 1; layer <= 60; ++layer) {
    tensors += fmt::format(", w{}: {{shape: [256, 256]}}", layer);
    ops += fmt::format("{{type: matmul, inputs: [h{0}, w{1}], output: h{1}}}, ", layer - 1, layer);
    subgraphs +=
        fmt::format("{{ops: [h{}], tile: {{w: 64, h: 64, k: 64}}, prefetch: true}}, ", layer);
  }
  const Job job = job_of(fmt::format("{{tensors: {{{}}}, ops: [{}]}}", tensors, ops),
                         fmt::format("{{version: 2, subgraphs: [{}]}}", subgraphs), "h100",
                         {"cores=8", "cache.capacity=1 MiB"});
  EXPECT_GT(expect_fast_is_near_exact(job), 4);
}

TEST(Estimate, FromSamplesAloneItIsThatOfTheWholeCheck) {
  RandomJobs draw(7);
  int answered = 0;
  for (int round = 0; round < 200; ++round) {
    const Job job = job_of(
        fmt::format("{{tensors: {{a: {{shape: [{0}, {2}]}}, b: {{shape: [{2}, {1}]}}}}, "
                    "ops: [{{type: matmul, inputs: [a, b], output: c}}]}}",
                    draw.between(1, 600), draw.between(1, 600), draw.between(1, 2000)),
        fmt::format(
            "{{version: 2, subgraphs: [{{ops: [c], tile: {{w: {}, h: {}, k: {}}}, split: {}}}]}}",
            draw.between(32, 300), draw.between(32, 300), draw.between(16, 300),
            draw.between(1, 5)),
        "h100-sxm", {fmt::format("cores={}", draw.between(1, 20))});
    const Verdict verdict = check(job.workload, job.schedule, job.hardware);
    const std::optional<Cycles> quick =
        estimate_from_samples(job.workload, job.schedule, job.hardware);
    EXPECT_EQ(quick, verdict.valid() ? std::optional(verdict.estimated()) : std::nullopt) << round;
    answered += quick ? 1 : 0;
  }
  EXPECT_GT(answered, 50);
  EXPECT_LT(answered, 200);
}

TEST(Estimate, IsExactWhereEveryStepIsBoundByCompute) {
  const Job job = job_of(
      "{tensors: {a: {shape: [4, 16], dtype: f32}, b: {shape: [16, 4], dtype: f32}}, "
      "ops: [{type: matmul, inputs: [a, b], output: c}]}",
      "{version: 2, subgraphs: [{ops: [c], tile: {k: 8}}]}", "npu",
      {"dram={model: flat, bandwidth: 8 B/cycle, latency: 10 cycles}",
       "compute={model: mma, tiles: [[1, 1, 1]], macs_per_cycle: 1}"});
  // The first load, two products, the store, and a latency at each end.
  EXPECT_DOUBLE_EQ(check(job.workload, job.schedule, job.hardware).estimated().count(),
                   32 + 2 * 128 + 8 + 2 * 10);
}

}  // namespace
}  // namespace tilesim::test
