#include "sim/output/trace/recording/subgraph_totals.h"

#include <cmath>

#include "sim/ir/program/step_classes.h"

namespace tilesim {
namespace {

using TrafficOfTensor = SubgraphTotals::Traffic;

void count_from_program(const SubgraphPlan& plan, SubgraphTotals& totals) {
  for (auto& [id, traffic] : totals.traffic) traffic.loaded = traffic.reused = traffic.stored = {};
  const auto add = [&](const StepTasks& step, std::int64_t times, const DealtTiles& /*tiles*/) {
    totals.count_reuse(plan.workload, step, times);
    for (const TransferTask& load : step.loads) {
      if (load.view != nullptr && load.receiver == 0)
        totals.traffic[TensorId{load.label.id}].loaded += load.useful * times;
    }
    for (const TransferTask& store : step.stores)
      totals.traffic[TensorId{store.label.id}].stored += store.useful * times;
    return true;
  };
  for (const Kernel& kernel : plan.kernels) for_each_step_class(kernel, kernel.nest(), add);
}

// Each tensor gets its part of what is missing by what it has; or by `fallback`, if none has any.
void raise_sum_to(Bytes sum, Bytes TrafficOfTensor::*figure, Bytes TrafficOfTensor::*fallback,
                  SubgraphTotals& totals) {
  const auto sum_of = [&](Bytes TrafficOfTensor::*member) {
    Bytes all;
    for (const auto& [id, traffic] : totals.traffic) all += traffic.*member;
    return all;
  };
  Bytes missing = sum - sum_of(figure);
  const auto weight = missing == sum ? fallback : figure;
  Bytes weights = sum_of(weight);
  for (auto& [id, traffic] : totals.traffic) {
    const Bytes own = traffic.*weight;
    if (own == Bytes(0)) continue;
    const Bytes part(std::llround(own / weights * static_cast<double>(missing.count())));
    traffic.*figure += part;
    missing -= part;
    weights -= own;
  }
}

std::vector<TensorId> tensors_of_subgraph(const Results& results, std::size_t index) {
  const Fusion fusion(results.workload, results.schedule.subgraphs[index],
                      results.schedule.resident_in(index));
  std::vector<TensorId> tensors;
  for (const OpId id : fusion.members()) {
    const Op& op = results.workload[id];
    tensors.insert(tensors.end(), op.inputs.begin(), op.inputs.end());
    tensors.push_back(op.output);
  }
  return tensors;
}

}  // namespace

Bytes SubgraphTotals::count_reuse(const Workload& workload, const StepTasks& step,
                                  std::int64_t times) {
  Bytes reused;
  const auto count = [&](const Buffer& buffer) {
    const Bytes bytes = workload[TensorId{buffer.id}].bytes(buffer.box.elements());
    traffic[TensorId{buffer.id}].reused += bytes * times;
    reused += bytes;
  };
  for (const Buffer& slice : step.slices) {
    if (!slice.is_new) count(slice);
  }
  for (const Buffer& piece : step.resident) count(piece);
  return reused;
}

void add_skipped_steps(const Results& results, std::size_t index, const SubgraphRun& whole,
                       SubgraphTotals& totals) {
  count_from_program({results.workload, results.hardware, results.schedule.subgraphs[index],
                      results.schedule.resident_in(index)},
                     totals);
  raise_sum_to(whole.usage.dram_read, &TrafficOfTensor::dram_read, &TrafficOfTensor::loaded,
               totals);
  raise_sum_to(whole.usage.dram_written, &TrafficOfTensor::dram_written, &TrafficOfTensor::stored,
               totals);

  Cycles middle = whole.cycles() - whole.skipped;
  for (const auto& [cause, idle] : totals.idle) {
    if (is_at_edge(cause)) middle -= idle.cycles * (1.0 / results.hardware.cores);
  }
  const double factor = middle > Cycles(0) ? 1 + whole.skipped / middle : 1;
  for (auto& [cause, idle] : totals.idle) {
    if (!is_at_edge(cause))
      idle = {std::llround(static_cast<double>(idle.stalls) * factor), idle.cycles * factor};
  }
}

// A cache also writes back the results of the subgraphs before, and those are equal too.
SubgraphTotals totals_of_repeat(const Results& results, const SubgraphTotals& totals,
                                std::size_t source, std::size_t index) {
  SubgraphTotals repeat{.idle = totals.idle};
  std::map<TensorId, TrafficOfTensor> left = totals.traffic;
  const auto hand_on = [&](TensorId from, TensorId to) {
    const auto node = left.extract(from);
    if (node.empty()) return;
    const auto& [loaded, reused, stored, dram_read, dram_written] = node.mapped();
    TrafficOfTensor& sum = repeat.traffic[to];
    sum = {sum.loaded + loaded, sum.reused + reused, sum.stored + stored, sum.dram_read + dram_read,
           sum.dram_written + dram_written};
  };
  const auto hand_on_subgraph = [&](std::size_t from, std::size_t to) {
    const std::vector<TensorId> own = tensors_of_subgraph(results, from);
    const std::vector<TensorId> other = tensors_of_subgraph(results, to);
    for (std::size_t place = 0; own.size() == other.size() && place < own.size(); ++place)
      hand_on(own[place], other[place]);
  };
  hand_on_subgraph(source, index);
  // The next one may prefetch, or run beside it.
  if (index + 1 < results.schedule.subgraphs.size() && !left.empty())
    hand_on_subgraph(source + 1, index + 1);
  for (std::size_t back = 1; back <= source && !left.empty(); ++back)
    hand_on_subgraph(source - back, index - back);
  while (!left.empty()) hand_on(left.begin()->first, left.begin()->first);
  return repeat;
}

}  // namespace tilesim
