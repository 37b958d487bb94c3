#include "sim/explore/search/search.h"

#include "sim/evaluate/analysis/roofline.h"
#include "sim/explore/search/local_search.h"
#include "sim/explore/search/plain_schedule.h"
#include "sim/input/formats/schedule_text.h"
#include "tests/support/random_job.h"

namespace tilesim::test {
namespace {

// Tensors of 128 x 128, which is the native tile, so that moving one takes 1,024 cycles.
Job square_problem(int tensors, std::string_view ops, std::int64_t capacity) {
  const std::vector<int> sides(tensors, 128);
  return job_of(fmt::format("{{widths: [{0}], heights: [{0}], {1}, fast_memory_capacity: {2}, "
                            "slow_memory_bandwidth: 16, native_granularity: [128, 128]}}",
                            fmt::join(sides, ", "), ops, capacity),
                "", "contest");
}

SearchResult strict_search(const tilesim::Setup& setup) {
  return search_schedule(setup.workload, setup.hardware, {.strict = true, .iterations = 2000});
}

// A tie is one cycle here. So each of the three beats the one before, and the first the last.
TEST(LocalSearch, NearTiesDoNotLeadInACircle) {
  const std::vector<Score> scores{
      {Cycles(1e10), 3}, {Cycles(1e10 + 0.7), 2}, {Cycles(1e10 + 1.4), 1}};
  const Rated<int> top = climb(
      Rated<int>{0, scores[0]}, 1,
      [](int at, std::size_t /*round*/) { return std::vector{(at + 1) % 3}; },
      [&](const std::vector<int>& choices) { return std::vector{scores[choices[0]]}; });
  EXPECT_EQ(top.choice, 1);
}

constexpr const char* kTwoMatMulsOnOneInput =
    "inputs: [[0, 1], [0, 2]], outputs: [[3], [4]], op_types: [MatMul, MatMul], "
    "base_costs: [100, 100]";

TEST(Search, LoadsASharedInputOnceAndStopsAtTheBound) {
  const SearchResult found = strict_search(square_problem(5, kTwoMatMulsOnOneInput, 100'000));
  EXPECT_DOUBLE_EQ(found.verdict.cycles().count(), 5 * 1024);
  EXPECT_DOUBLE_EQ(found.verdict.floor.cycles().count(), 5 * 1024);
  EXPECT_EQ(found.end, SearchEnd::kLowerBound);
}

// The output takes 16,384 elements, and each unit of k two slices of 128. Every k up to 7 costs the
// same, and 7 takes the fewest steps.
TEST(Search, TakesTheLargestReductionStepThatFitsHoweverOdd) {
  const SearchResult found = strict_search(
      job_of(R"({widths: [1024, 128, 128], heights: [128, 1024, 128], inputs: [[0, 1]],
      outputs: [[2]], op_types: [MatMul], base_costs: [100], fast_memory_capacity: 18176,
      slow_memory_bandwidth: 16, native_granularity: [128, 128]})",
             "", "contest"));
  EXPECT_DOUBLE_EQ(found.verdict.cycles().count(), (8 + 8 + 1) * 1024);
  EXPECT_EQ(found.schedule.subgraphs[0].granularity, (Granularity{128, 128, 7}));
}

// The Pointwise has two readers, which share its result only if they run together.
TEST(Search, FusesAProducerWithAllItsReaders) {
  const SearchResult found = strict_search(
      square_problem(4,
                     "inputs: [[0], [1], [1]], outputs: [[1], [2], [3]], base_costs: [10, 10, 10], "
                     "op_types: [Pointwise, Pointwise, Pointwise]",
                     50'000));
  EXPECT_DOUBLE_EQ(found.verdict.cycles().count(), 3 * 1024);
}

// Fused, the first MatMul would need its whole reduction of 1,024 in one step, which fits only in
// tiles so small that they reload its operands many times.
TEST(Search, RetainsWhatItCannotFuse) {
  const Job job =
      job_of(R"({widths: [1024, 128, 128, 128, 128], heights: [128, 1024, 128, 128, 128],
      inputs: [[0, 1], [2, 3]], outputs: [[2], [4]], op_types: [MatMul, MatMul],
      base_costs: [100, 100], fast_memory_capacity: 40000, slow_memory_bandwidth: 16,
      native_granularity: [128, 128]})",
             "", "contest");
  const SearchResult found = strict_search(job);
  EXPECT_DOUBLE_EQ(found.verdict.cycles().count(), (8 + 8 + 1 + 1) * 1024);
  EXPECT_THAT(found.schedule.subgraphs[0].retained, testing::ElementsAre(TensorId{2}));
}

// `a` is 64 KiB, but comes from 1 KiB of inputs. Its second reader needs all of the first one's
// result.
TEST(Search, RecomputesWhatIsDearerToStore) {
  const Job job = job_of(R"(
tensors: {column: {shape: [128, 1], dtype: fp32}, row: {shape: [1, 128], dtype: fp32}}
ops:
  - {name: a, type: mul, inputs: [column, row], output: a}
  - {name: b, type: reduce_sum, inputs: [a], output: b}
  - {name: c, type: transpose, inputs: [b], output: c}
  - {name: d, type: add, inputs: [a, c], output: d}
outputs: [b]
)",
                         "", "npu", {"scratchpad.capacity=32 KiB", "vector.lanes=4096"});
  const SearchResult found = search_schedule(job.workload, job.hardware, {.iterations = 500});
  ASSERT_EQ(found.schedule.subgraphs.size(), 2);
  for (const Subgraph& subgraph : found.schedule.subgraphs)
    EXPECT_THAT(subgraph.ops, testing::Contains(OpId{0}));
}

TEST(Search, SaysWhichOpNeedsHowMuch) {
  const Job job = job_of(R"(
tensors: {x: {shape: [4, 1000], dtype: fp32}}
ops: [{name: a, type: relu, inputs: [x], output: a}, {name: s, type: cumsum, inputs: [a], output: y}]
)",
                         "", "npu", {"scratchpad.capacity=1 KiB"});
  const SearchResult found = search_schedule(job.workload, job.hardware, {.iterations = 10});
  ASSERT_EQ(found.verdict.diagnostics.size(), 1);
  EXPECT_THAT(found.verdict.diagnostics[0].message,
              testing::HasSubstr("op 's' (cumsum) needs 4,004 bytes"));
}

tilesim::Setup tight_problem(unsigned seed) {
  RandomJobs random(seed);
  WorkloadSpec spec = random.problem();
  spec.contest->capacity = Elements(random.between(20, 1500));
  return set_up(spec, Config::load("contest").with({seed % 5 == 0 ? "cores=3" : "cores=1"}));
}

TEST(Search, WritesValidSchedulesBetweenTheBoundAndThePlainOne) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const auto [hardware, workload] = tight_problem(seed);
    const bool strict = seed % 2 == 0;
    const SearchResult found =
        search_schedule(workload, hardware, {.strict = strict, .seed = seed, .iterations = 100});
    const ScheduleStyle style{.yaml = seed % 3 == 0, .contest_format = strict};
    const std::string text = schedule_text(found.schedule, workload, style);
    const Node root = style.yaml ? parse_yaml(text, "found") : parse_json(text, "found");
    const Verdict reread = check(workload, read_schedule(Field(root), workload), hardware, strict);
    ASSERT_TRUE(reread.valid()) << text;
    const double cycles = reread.cycles().count();
    EXPECT_NEAR(cycles, found.verdict.cycles().count(), cycles * 1e-9);
    EXPECT_GE(cycles * (1 + 1e-9), found.verdict.floor.cycles().count());
    EXPECT_LE(
        cycles * (1 - 1e-9),
        check(workload, plain_schedule(workload, hardware).schedule, hardware).cycles().count());
  }
}

TEST(Search, TilesAMatMulAboutAsWellAsTryingEverySize) {
  constexpr unsigned kProblems = 12;
  double ratios = 0;
  for (unsigned seed = 0; seed < kProblems; ++seed) {
    RandomJobs random(seed);
    const Granularity whole{random.between(8, 20), random.between(8, 20), random.between(4, 12)};
    const Job job = job_of(
        fmt::format(
            "{{widths: [{2}, {0}, {0}], heights: [{1}, {2}, {1}], inputs: [[0, 1]], "
            "outputs: [[2]], op_types: [MatMul], base_costs: [{3}], "
            "fast_memory_capacity: {4}, slow_memory_bandwidth: 4, native_granularity: [4, 4]}}",
            whole.w, whole.h, whole.k, random.between(1, 12), random.between(30, 250)),
        "", "contest");
    Cycles least(HUGE_VAL);
    for (std::int64_t size = 0; size < whole.w * whole.h * whole.k * 2; ++size) {
      const Subgraph subgraph{
          {OpId{0}},
          {size % whole.w + 1, size / whole.w % whole.h + 1,
           size / whole.w / whole.h % whole.k + 1},
          {},
          size < whole.w * whole.h * whole.k ? Traversal::kSnake : Traversal::kColumnSnake};
      const SubgraphCost cost =
          closed_form_cost(SubgraphPlan(job.workload, job.hardware, subgraph));
      if (cost.working_set.scratchpad() <= job.hardware.working_set_limit)
        least = std::min(least, cost.cycles);
    }
    const SearchResult found = search_schedule(job.workload, job.hardware, {.iterations = 0});
    ratios += found.verdict.cycles() / least;
  }
  EXPECT_LT(ratios / kProblems, 1.01);
}

// With a memory that takes no time, three cores share 576 rows evenly in tiles of 192 or of 64, and
// a tie goes to fewer steps.
TEST(PlainSchedule, KeepsToPowersOfTwoWhereTheConfigSaysSo) {
  const auto height = [](const std::string& sides) {
    const Job job = job_of(
        "{tensors: {a: {shape: [576, 64]}, b: {shape: [64, 64]}}, "
        "ops: [{type: matmul, inputs: [a, b], output: c}]}",
        "", "npu",
        {"cores=3", "dram={model: flat, bandwidth: unlimited}", "scratchpad.bandwidth=unlimited",
         "compute={model: mma, tiles: [[64, 64, 64]], macs_per_cycle: 64}",
         "library.tile_sides=" + sides});
    return plain_schedule(job.workload, job.hardware).schedule.subgraphs[0].granularity.h;
  };
  EXPECT_EQ(height("multiples"), 192);
  EXPECT_EQ(height("powers_of_two"), 64);
}

TEST(Search, RepeatsWithTheSameSeedAndIterations) {
  const tilesim::Setup setup = tight_problem(7);
  const auto text = [&] {
    const SearchOptions options{.seed = 3, .iterations = 300};
    return schedule_text(search_schedule(setup.workload, setup.hardware, options).schedule,
                         setup.workload, {});
  };
  EXPECT_EQ(text(), text());
}

TEST(Search, HasAValidScheduleWhenInterruptedAtOnce) {
  const tilesim::Setup setup = tight_problem(7);
  const SearchResult found = search_schedule(setup.workload, setup.hardware,
                                             {.strict = true, .interrupted = [] { return true; }});
  EXPECT_TRUE(found.verdict.valid());
  EXPECT_EQ(found.end, SearchEnd::kInterrupted);
}

// A machine that neither the roofline nor the estimate describes: it rewards many steps.
TEST(SimulatedObjective, FollowsTheSimulatorAndNeverLosesToTheRooflinesPick) {
  int gains = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    const tilesim::Setup setup = tight_problem(seed);
    const auto time_of = [&](const Schedule& schedule, std::optional<std::size_t> only) {
      const Verdict verdict = check(setup.workload, schedule, setup.hardware);
      EXPECT_TRUE(verdict.valid());
      Cycles sum;
      for (std::size_t index = 0; index < verdict.subgraphs.size(); ++index) {
        const SubgraphCost& cost = verdict.subgraphs[index];
        if (only.value_or(index) == index) sum += cost.cycles * (1 + 20.0 / cost.steps);
      }
      return sum;
    };
    SearchOptions options{.iterations = 50};
    const Cycles of_pick =
        time_of(search_schedule(setup.workload, setup.hardware, options).schedule, {});
    options.simulator = [&](const Schedule& schedule, auto only, const auto& /*must_stop*/) {
      return time_of(schedule, only);
    };
    const SearchResult found = search_schedule(setup.workload, setup.hardware, options);
    EXPECT_EQ(found.simulated->roofline_pick, of_pick);
    EXPECT_EQ(found.simulated->chosen, time_of(found.schedule, {}));
    EXPECT_LE(found.simulated->chosen, of_pick);
    gains += found.simulated->chosen < of_pick ? 1 : 0;
  }
  EXPECT_GT(gains, 6);
}

TEST(SimulatedObjective, KeepsAScheduleThatTheEstimateIsSureOfWhenNoSimulationEnds) {
  const Job job = square_problem(5, kTwoMatMulsOnOneInput, 100'000);
  const ScheduleTimer gives_up = [](const Schedule&, auto, const auto&) { return std::nullopt; };
  const SearchResult found =
      search_schedule(job.workload, job.hardware, {.iterations = 50, .simulator = gives_up});
  EXPECT_LE(found.verdict.estimated(),
            check(job.workload, plain_schedule(job.workload, job.hardware).schedule, job.hardware)
                .estimated());
  EXPECT_EQ(found.simulated->chosen, std::nullopt);
}

}  // namespace
}  // namespace tilesim::test
