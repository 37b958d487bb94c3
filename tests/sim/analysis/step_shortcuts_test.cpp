// Classes of tiles, moved steps and a cluster's loads, each against building every step.
#include <map>
#include <set>

#include "sim/ir/program/step_stream.h"
#include "tests/support/random_job.h"

namespace tilesim::test {
namespace {

constexpr std::array kOneKernelWorkloads{
    R"(
tensors: {x: {shape: [3, 12, 41]}, w: {shape: [41, 12]}, b: {shape: [12]}}
ops: [{type: gemm, inputs: [x, w, b], output: m}, {type: relu, inputs: [m], output: y}]
)",
    R"(
tensors: {x: {shape: [12, 37]}, s: {shape: [12, 1]}, w: {shape: [37, 11], dtype: int4}}
ops:
  - {type: exp, inputs: [s], output: e}
  - {type: mul, inputs: [x, e], output: p}
  - {type: matmul, inputs: [p, w], output: y}
)",
    R"(
tensors: {x: {shape: [8, 40]}, w: {shape: [40, 8]}, u: {shape: [8, 9]}, v: {shape: [9, 8]}}
ops:
  - {type: matmul, inputs: [x, w], output: a}
  - {type: matmul, inputs: [u, v], output: b}
  - {type: add, inputs: [a, b], output: y}
)",
    R"(
tensors: {q: {shape: [2, 6, 12, 4]}, k: {shape: [2, 2, 40, 4]}, v: {shape: [2, 2, 40, 4]}}
ops: [{type: attention, inputs: [q, k, v], output: y}]
)",
    R"(
tensors: {q: {shape: [2, 6, 24, 2]}, k: {shape: [2, 3, 36, 2]}, v: {shape: [2, 3, 36, 2]}}
ops: [{type: attention, inputs: [q, k, v], output: y, causal: true}]
)",
    R"(
tensors: {q: {shape: [3, 4, 24, 2]}, k: {shape: [3, 1, 24, 2]}, v: {shape: [3, 1, 24, 2]}}
ops: [{type: attention, inputs: [q, k, v], output: y, causal: true, window: 5}]
)",
    R"(
tensors: {x: {shape: [5, 14, 6, 4]}, w: {shape: [6, 14, 3, 1]}, b: {shape: [6]}}
ops: [{type: conv, inputs: [x, w, b], output: c, padding: 1}, {type: relu, inputs: [c], output: y}]
)",
    R"(
tensors: {x: {shape: [23, 30]}, w: {shape: [4, 30, 12]}}
ops: [{type: grouped_matmul, inputs: [x, w], output: y, groups: [9, 0, 13, 1]}]
)",
    R"(
tensors: {x: {shape: [3, 5, 9, 30]}, s: {shape: [30]}}
ops: [{type: rms_norm, inputs: [x, s], output: y}]
)"};

// Calls check(plan) for seeded schedules of each.
template <class Check>
void for_each_random_plan(const Check& check) {
  for (const char* workload : kOneKernelWorkloads) {
    for (const char* cores : {"cores=1", "cores=6"}) {
      const Job job = job_of(workload, "", "h100", {cores});
      for (unsigned seed = 0; seed < 40 && !testing::Test::HasFailure(); ++seed) {
        SCOPED_TRACE(fmt::format("seed {}, {}, {}", seed, cores, workload));
        RandomJobs random(seed);
        Subgraph subgraph;
        for (std::int32_t op = 0; op < std::ssize(job.workload.ops); ++op)
          subgraph.ops.push_back(OpId{op});
        subgraph.granularity = {random.between(2, 6), random.between(2, 6),
                                std::array{1, 2, 3, 64}[random.between(0, 3)]};
        random.use_version_2(subgraph);
        subgraph.resident_tiles = random.between(1, 2);
        subgraph.cluster = {random.between(1, 2), random.between(1, 3)};
        check(SubgraphPlan(job.workload, job.hardware, subgraph));
      }
    }
  }
}

TEST(StepShortcuts, ClassesOfTilesCostWhatTheirStepsDo) {
  for_each_random_plan([](const SubgraphPlan& plan) {
    const SubgraphCost stepped = cost_subgraph(plan);
    const SubgraphCost closed = closed_form_cost(plan);
    for (const auto count : {&SubgraphCost::steps, &SubgraphCost::loads})
      ASSERT_EQ(closed.*count, stepped.*count);
    ASSERT_EQ(closed.loaded.bytes, stepped.loaded.bytes);
    ASSERT_EQ(closed.stored.bytes, stepped.stored.bytes);
    ASSERT_EQ(closed.working_set.scratchpad(), stepped.working_set.scratchpad());
    for (const auto time : {&SubgraphCost::cycles, &SubgraphCost::compute, &SubgraphCost::memory})
      ASSERT_NEAR((closed.*time).count(), (stepped.*time).count(), (stepped.*time).count() * 1e-10);
  });
}

std::vector<std::int64_t> contents_of(const StepTasks& step) {
  std::vector<std::int64_t> all = step.dependencies;
  all.insert(all.end(), {step.tile, step.index, step.new_step_space.scratchpad().count()});
  const auto add = [&](const Box& box) {
    for (const Range& range : box.axes) all.insert(all.end(), {range.begin, range.size});
  };
  for (const Buffer& slice : step.slices) add(slice.box);
  for (const Buffer& strip : step.intermediates) add(strip.box);
  for (const OpPart& part : step.parts) {
    add(part.result.box);
    all.insert(all.end(), {part.k.begin, part.k.size});
  }
  for (const TransferTask& load : step.loads) {
    add(load.label.box);
    all.insert(all.end(), {load.carried.count(), static_cast<std::int64_t>(load.multicast)});
  }
  for (const ComputeTask& task : step.computes)
    all.insert(all.end(), {task.useful, task.vector_ops.all, task.starts_sums ? 1 : 0});
  return all;
}

TEST(StepShortcuts, AMovedStepEqualsOneThatIsBuilt) {
  std::int64_t steady = 0;
  for_each_random_plan([&](const SubgraphPlan& plan) {
    for (const Kernel& kernel : plan.kernels) {
      const int seat = kernel.walk.busy_cores() - 1;
      StepStream building(kernel, seat);
      StepStream moving(kernel, seat, StepStream::kMovesSteadySteps);
      StepTasks built;
      std::array<StepTasks, 3> pool;
      for (std::size_t turn = 0; turn < 200 && building.next(built); ++turn) {
        StepTasks& moved = pool[turn % pool.size()];
        ASSERT_TRUE(moving.next(moved));
        ASSERT_EQ(contents_of(moved), contents_of(built)) << "step " << turn;
        steady += moved.steady_run != 0 ? 1 : 0;
      }
    }
  });
  EXPECT_GT(steady, 1000);
}

// The loads of one wave of a cluster, by their step and buffer, and then by core.
using LoadsOfCluster = std::map<std::array<std::int64_t, 4>, std::map<int, TransferTask>>;

LoadsOfCluster loads_of_first_cluster(const Kernel& kernel) {
  LoadsOfCluster loads;
  StepTasks step;
  for (int core = 0; core < kernel.walk.cluster().size(); ++core) {
    for (StepStream steps(kernel, core); steps.next(step) && steps.wave() < 3;) {
      for (const TransferTask& load : step.loads)
        loads[{steps.wave(), step.index, load.buffer, load.label.id}][core] = load;
    }
  }
  return loads;
}

TEST(StepShortcuts, ALineOfCoresSharesJustTheLoadsThatAreEqual) {
  for_each_random_plan([](const SubgraphPlan& plan) {
    const Kernel& kernel = plan.kernels[0];
    const bool is_line = std::min(kernel.walk.cluster().h, kernel.walk.cluster().w) == 1;
    for (const auto& [place, by_core] : loads_of_first_cluster(kernel)) {
      for (const auto& [core, load] : by_core) {
        std::set<int> receivers{load.receiver};
        for (const auto& [other_core, other] : by_core) {
          if (other_core == core) continue;
          const bool is_shared = load.receivers > 1 && other.multicast == load.multicast;
          if (is_shared || is_line) {
            ASSERT_EQ(other.label.box == load.label.box, is_shared);
          }
          if (is_shared) receivers.insert(other.receiver);
        }
        ASSERT_EQ(std::ssize(receivers), load.receivers);
      }
    }
  });
}

}  // namespace
}  // namespace tilesim::test
