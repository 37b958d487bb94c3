#include "sim/evaluate/analysis/roofline.h"

#include <cmath>
#include <functional>
#include <utility>

#include "models/timing/task_timing.h"
#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

template <class Walk>
SubgraphCost add_up_kernels(const SubgraphPlan& plan, const Walk& walk) {
  SubgraphCost cost;
  double most_steps = 0;
  for (const Kernel& kernel : plan.kernels) {
    CostSum sum(kernel);
    double steps = 0;
    double depths = 0;
    walk(kernel, [&](const StepTasks& step, std::int64_t times, const DealtTiles& tiles) {
      sum.add(step, times, tiles);
      steps += static_cast<double>(times);
      depths += static_cast<double>(kernel.depth_that_fits(step)) * static_cast<double>(times);
      return true;
    });
    sum.add_to(cost);
    if (const int first = kernel.graph.outputs[0]; kernel.graph.tensors[first].is_added)
      cost.split = std::max<std::int64_t>(cost.split, kernel.graph[first].whole[0].size);
    if (steps > std::exchange(most_steps, std::max(most_steps, steps))) {
      cost.buffers = std::llround(depths / steps);
      cost.cluster = kernel.walk.cluster();
      cost.resident_tiles = kernel.walk.resident_tiles();
    }
  }
  return cost;
}

// Each memory takes its part of the traffic at once.
Cycles time_in_memories(Bytes all, const ByManagedMemory<Bytes>& managed,
                        const Hardware& hardware) {
  Cycles longest;
  for (std::size_t index = 0; index < hardware.managed.size(); ++index) {
    const MemoryId memory = managed_memory(index);
    longest = std::max(longest, managed.of(memory) / hardware.bandwidth_of(memory));
    all -= managed.of(memory);
  }
  return std::max(longest, all / hardware.chip_bandwidth());
}

ByManagedMemory<Bytes> managed_traffic(const StepTasks& step, bool shares_multicasts) {
  ByManagedMemory<Bytes> traffic;
  for (const std::vector<TransferTask>* tasks : {&step.loads, &step.stores}) {
    for (const TransferTask& task : *tasks) {
      if (!is_managed(task.memory)) continue;
      traffic.at(task.memory, task.direction) +=
          shares_multicasts ? Bytes((task.useful.count() + task.receiver) / task.receivers)
                            : task.useful;
    }
  }
  return traffic;
}

}  // namespace

ByManagedMemory<Bytes> managed_traffic(const StepTasks& step) {
  return managed_traffic(step, true);
}

StepCost cost_step(const StepTasks& step, const Hardware& hardware) {
  std::array<Cycles, 2> busy{};
  for (const ComputeTask& task : step.computes) {
    busy[static_cast<std::size_t>(queue_of(hardware.compute, task))] +=
        peak_cycles(hardware.compute, task);
  }
  const Bytes moved = step.loaded.bytes + step.multicast_in + step.stored.bytes + step.received;
  const Cycles in_memories = hardware.managed.empty()
                                 ? moved / hardware.chip_bandwidth()
                                 : time_in_memories(moved, managed_traffic(step, false), hardware);
  return {std::max(busy[0], busy[1]),
          std::max({in_memories, moved / hardware.dma.peak_bandwidth(),
                    step.received / hardware.link.hop.bandwidth}),
          busy[0]};
}

void CostSum::add(const StepTasks& step, std::int64_t times, const DealtTiles& tiles) {
  if (step.loaded.bytes.count() > (limits::kCount - total_.loaded.bytes.count()) / times) {
    refuse("it loads more than the limit of {} bytes; use larger tiles",
           with_commas(limits::kCount));
  }
  const StepCost cost = cost_step(step, hardware_);
  const auto weight = static_cast<double>(times);
  const Cycles in_tile = cost.cycles() * (weight / static_cast<double>(tiles.count));
  for (const auto& [core, count] : tiles.by_core) {
    if (core >= std::ssize(on_core_)) on_core_.resize(core + 1);
    total_.cycles = std::max(total_.cycles, on_core_[core] += in_tile * static_cast<double>(count));
  }
  total_.compute += cost.compute * weight;
  total_.memory += cost.memory * weight;
  total_.matrix += cost.matrix * weight;
  total_.steps += times;
  total_.received += step.received * times;
  total_.loads += step.memory_loads * times;
  total_.loaded += {step.loaded.elements * times, step.loaded.bytes * times};
  total_.stored += {step.stored.elements * times, step.stored.bytes * times};
  if (!hardware_.managed.empty())
    total_.managed.add(managed_traffic(step), [&](Bytes bytes) { return bytes * times; });
  const CoreBytes space = kernel_.working_set(step);
  total_.working_set.raise_to(space);
  total_.working_set_elements =
      std::max(total_.working_set_elements, kernel_.working_set_elements(step));
  total_.with_intermediates =
      std::max(total_.with_intermediates, space.scratchpad() + step.uncounted_space);
}

Cycles CostSum::cycles() const {
  return std::max({total_.cycles,
                   time_in_memories(total_.loaded.bytes + total_.stored.bytes + total_.received,
                                    total_.managed, hardware_),
                   total_.received / hardware_.link.hop.bandwidth});
}

void CostSum::add_to(SubgraphCost& subgraph) const {
  subgraph.cycles += cycles();
  subgraph.compute += total_.compute;
  subgraph.memory += total_.memory;
  subgraph.matrix += total_.matrix;
  subgraph.steps += total_.steps;
  subgraph.loads += total_.loads;
  subgraph.loaded += total_.loaded;
  subgraph.stored += total_.stored;
  subgraph.received += total_.received;
  subgraph.managed.add(total_.managed, std::identity{});
  subgraph.working_set.raise_to(total_.working_set);
  subgraph.working_set_elements =
      std::max(subgraph.working_set_elements, total_.working_set_elements);
  subgraph.with_intermediates = std::max(subgraph.with_intermediates, total_.with_intermediates);
}

SubgraphCost closed_form_cost(const SubgraphPlan& plan) {
  return add_up_kernels(plan, [](const Kernel& kernel, const StepClassVisitor& visit) {
    for_each_step_class(kernel, kernel.nest(), visit);
  });
}

SubgraphCost cost_subgraph(const SubgraphPlan& plan) { return add_up_kernels(plan, for_each_step); }

}  // namespace tilesim
