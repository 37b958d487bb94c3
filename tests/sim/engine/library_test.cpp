#include <systemc>
#include <thread>

#include "sim/api/tilesim/tilesim.h"
#include "sim/base/child_process.h"
#include "tests/support/jobs.h"

namespace tilesim::test {
namespace {

// Two tiles that move in 1,024 cycles and compute in 1,500, as in timeline_test.cpp.
Simulator two_tiles() {
  return Simulator::from_text(
      R"(// a contest problem
      {"widths": [128, 128], "heights": [256, 256], "inputs": [[0]], "outputs": [[1]],
       "base_costs": [1500], "op_types": ["Pointwise"], "fast_memory_capacity": 40000,
       "slow_memory_bandwidth": 16, "native_granularity": [128, 128]})",
      "", {"dram.latency=0"});
}

const Plan kNativeTiles{{{0}, 128, 128, 1}};

TEST(Library, CostsSimulatesAndExplains) {
  const Evaluation result = two_tiles().simulate(kNativeTiles, {.verify = true, .explain = true});
  EXPECT_EQ(result.analytic_cycles, 4096);
  EXPECT_EQ(result.simulated_cycles, 5048);
  EXPECT_EQ(result.verified, true);
  EXPECT_EQ(result.gap.at(0).cause, "fill-and-drain");
  EXPECT_EQ(result.subgraphs.at(0).loaded_bytes, 65536);
}

TEST(Library, AnInvalidPlanIsAVerdictAndAMalformedOneAnError) {
  const Simulator simulator = two_tiles();
  const Plan too_large{{{0}, 128, 256, 1}};
  EXPECT_EQ(simulator.cost(too_large), std::nullopt);
  EXPECT_EQ(simulator.simulate(too_large).diagnostics.at(0).code, "out-of-memory");
  EXPECT_THROW(simulator.check({{{7}, 128, 128, 1}}), Error);
  EXPECT_THROW(simulator.check({{{0}, 0, 128, 1}}), Error);
  EXPECT_THROW(Simulator::from_file("absent.yaml"), Error);
}

TEST(Library, LoadsFilesAndMakesAPlainSchedule) {
  const Simulator simulator = Simulator::from_file(kSourceDir / "schedules/mlp.yaml");
  const Plan plan = simulator.load_schedule(kSourceDir / "schedules/mlp-fused.yaml");
  EXPECT_EQ(simulator.tensor_names().at(plan.at(0).retain.at(0)), "a");
  EXPECT_EQ(simulator.op_names().at(plan.at(1).ops.at(0)), "down");
  // Both are bound by the array: 2 * 512 * 768 * 3072 multiply-adds at 128 * 128 a cycle.
  EXPECT_EQ(simulator.cost(plan), 147456);
  EXPECT_TRUE(simulator.check(simulator.plain_schedule()).valid);
}

#ifndef __SANITIZE_ADDRESS__  // its allocator's locks don't survive a fork among threads
TEST(Library, SimulatesFromSeveralThreadsAtOnce) {
  const Simulator simulator = two_tiles();
  const auto simulate_often = [&] {
    for (int round = 0; round < 10; ++round)
      EXPECT_EQ(simulator.simulate(kNativeTiles).simulated_cycles, 5048);
  };
  const std::jthread other(simulate_often);
  simulate_often();
}
#endif

TEST(Library, SimulatesInAProgramThatHasRunSystemCItself) {
  const std::string cycles = run_in_child([] {
    sc_core::sc_start(5, sc_core::SC_NS);
    return std::to_string(std::lround(*two_tiles().simulate(kNativeTiles).simulated_cycles));
  });
  EXPECT_EQ(cycles, "5048");
}

}  // namespace
}  // namespace tilesim::test
