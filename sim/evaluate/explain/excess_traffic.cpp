#include "sim/evaluate/explain/excess_traffic.h"

#include <algorithm>
#include <set>
#include <utility>

#include "sim/evaluate/explain/bound.h"
#include "sim/ir/program/memory_of.h"
#include "sim/ir/schedule/fusion.h"
#include "sim/ir/schedule/stored_tensors.h"

namespace tilesim {
namespace {

Bytes size_of(const Tensor& tensor) { return tensor.bytes(tensor.whole.elements()); }

// With the padding that a pitch puts between its rows, which shares their cache lines.
Bytes storage_of(const Tensor& tensor) {
  const std::int64_t row = tensor.whole[tensor.layout.column_major ? kRowAxis : kColumnAxis].size;
  return tensor.bytes(
      Elements(tensor.whole.elements().count() / row * std::max(row, tensor.layout.pitch)));
}

// For each tensor, whether it goes through memory however ops are fused: it or a view of it is a
// graph output, or the operand of a collective.
std::vector<bool> never_fused(const Workload& workload) {
  std::vector<bool> stored = must_be_stored(workload, ExecutionRules::kVersion2);
  for (const Op& op : workload.ops) {
    if (!op.rule->exchange()) continue;
    for (const TensorId source : sources_of(workload, op.inputs[0]))
      stored[index_of(source)] = true;
  }
  return stored;
}

class TrafficCount {
 public:
  TrafficCount(const ExplainedRun& explained, std::size_t index, const std::vector<bool>& stored)
      : explained_(explained),
        stored_(stored),
        workload_(explained.workload),
        index_(index),
        cost_(explained.verdict.subgraphs[index]),
        usage_(explained.run.subgraphs[index].usage) {}

  ExcessTraffic count() {
    const Subgraph& subgraph = explained_.schedule.subgraphs[index_];
    const std::vector<TensorId> resident = explained_.schedule.resident_in(index_);
    const Fusion fusion(workload_, subgraph, resident);
    Bytes results;
    for (const TensorId id : fusion.results()) {
      if (std::ranges::binary_search(subgraph.retained, id)) continue;
      results += size_of(workload_[id]);
      add_if_intermediate(id, size_of(workload_[id]));
    }
    std::set<TensorId> sources;
    for (const TensorId id : fusion.inputs()) {
      if (std::ranges::binary_search(resident, id)) continue;
      traffic_.operands += size_of(workload_[id]);
      const std::vector<TensorId> behind = sources_of(workload_, id);
      sources.insert(behind.begin(), behind.end());
      if (behind.size() == 1)
        add_if_intermediate(behind[0],
                            std::min(size_of(workload_[id]), size_of(workload_[behind[0]])));
    }
    // The parts of a split reduction are stored, and loaded again by the kernel that merges them.
    const Bytes partial_results = std::max(cost_.stored.bytes - results, Bytes(0));
    traffic_.reloaded =
        std::max(cost_.loaded.bytes - traffic_.operands - partial_results, Bytes(0));
    traffic_.intermediates =
        std::min(traffic_.intermediates, cost_.loaded.bytes + cost_.stored.bytes);
    traffic_.in_memory = partial_results;
    for (const TensorId id : sources) {
      traffic_.in_memory += storage_of(workload_[id]);
      if (!workload_[id].producer) graph_inputs_ += storage_of(workload_[id]);
    }
    if (explained_.hardware.cache) {
      const Bytes needed = std::max(graph_inputs_, cost_.floor.dram_read);
      traffic_.missed = std::max(usage_.dram_read - needed, Bytes(0));
      traffic_.refetched = std::max(usage_.dram_read - traffic_.in_memory, Bytes(0));
    }
    time_the_bytes();
    return traffic_;
  }

 private:
  void add_if_intermediate(TensorId id, Bytes moved) {
    if (!workload_[id].producer || stored_[index_of(id)] || workload_[id].consumers.empty()) return;
    traffic_.intermediates += moved;
    if (moved > std::exchange(largest_, std::max(largest_, moved)))
      traffic_.largest_intermediate = id;
  }

  void time_the_bytes() {
    const Bytes moved = cost_.loaded.bytes + cost_.stored.bytes;
    if (moved == Bytes(0)) return;
    const Hardware& hardware = explained_.hardware;
    const auto busy = [&](Unit unit) { return busy_time(unit, usage_, hardware); };
    const Cycles compute = std::max(busy(Unit::kMatrix), busy(Unit::kVector));
    const Cycles inputs = std::min(graph_inputs_, usage_.dram_read) / hardware.dram.bandwidth;
    // Behind a cache, what else the DRAM moves is the cost of misses and write-backs.
    Cycles memory = std::max(busy(hardware.cache ? Unit::kCache : Unit::kDram), busy(Unit::kDma));
    Cycles beside = std::max(compute, hardware.cache ? busy(Unit::kDram) : inputs);
    for (std::size_t index = 0; index < hardware.managed.size(); ++index) {
      const MemoryId id = managed_memory(index);
      memory = std::max(memory, busy(unit_of(id)));
      if (hardware[id].holds_weights)
        beside = std::max(beside,
                          std::min(busy(unit_of(id)), graph_inputs_ / hardware.bandwidth_of(id)));
    }
    // Each core needs a copy of its own, so with one tile for each, larger tiles would idle cores.
    if (explained_.explanation.subgraphs[index_].tiles > hardware.cores) {
      traffic_.reloading_time =
          std::max(std::min(memory * (traffic_.reloaded / moved), memory - beside), Cycles(0));
    }
    if (traffic_.largest_intermediate) traffic_.intermediates_time = time_of_intermediates(beside);
    if (!hardware.cache) return;
    // Intermediates that no cache of this size could hold are in the floor.
    const Cycles too_large = std::min(cost_.floor.dram - std::max(compute, inputs),
                                      traffic_.intermediates / hardware.dram.bandwidth);
    traffic_.intermediates_time = std::max(traffic_.intermediates_time, too_large);
  }

  // They take time in the memory where they lie, and any other memory may hide that.
  Cycles time_of_intermediates(Cycles beside) const {
    const Hardware& hardware = explained_.hardware;
    const MemoryId home = memory_of(workload_[*traffic_.largest_intermediate],
                                    explained_.schedule.placement(), hardware);
    const Bytes moved = cost_.loaded.bytes + cost_.stored.bytes;
    Bytes through_home = moved;
    Cycles at_home = usage_[hardware.cache ? Unit::kCache : Unit::kDram];
    for (std::size_t index = 0; index < hardware.managed.size(); ++index) {
      const MemoryId id = managed_memory(index);
      through_home -= cost_.managed.of(id);
      if (id != home) beside = std::max(beside, usage_[unit_of(id)]);
    }
    if (is_managed(home)) {
      through_home = cost_.managed.of(home);
      beside = std::max(beside, std::exchange(at_home, usage_[unit_of(home)]));
    }
    const Bytes bytes = traffic_.intermediates;
    const Cycles dma = busy_time(Unit::kDma, usage_, hardware);
    const Cycles theirs = std::max(at_home * (bytes / std::max({through_home, bytes, Bytes(1)})),
                                   dma * (bytes / moved));
    return std::max(std::min(theirs, std::max(at_home, dma) - beside), Cycles(0));
  }

  const ExplainedRun& explained_;
  const std::vector<bool>& stored_;
  const Workload& workload_;
  std::size_t index_;
  const SubgraphCost& cost_;
  const Usage& usage_;
  ExcessTraffic traffic_;
  Bytes graph_inputs_;
  Bytes largest_;
};

// A write-back delays the subgraph that pushes the lines out, but the one that stored them could
// have avoided it.
void charge_write_backs(const Explanation& explanation, std::size_t index,
                        std::vector<ExcessTraffic>& all) {
  const SubgraphExplanation& subgraph = explanation.subgraphs[index];
  Bytes written;
  for (const WriteBack& part : subgraph.write_backs) written += part.bytes;
  for (const WriteBack& part : subgraph.write_backs) {
    if (part.is_output || part.subgraphs_back > index) continue;
    ExcessTraffic& owner = all[index - part.subgraphs_back];
    owner.written_back += part.bytes;
    owner.write_back_time += subgraph.gap.causes[Cause::kWriteBacks] * (part.bytes / written);
  }
}

}  // namespace

std::vector<ExcessTraffic> excess_traffic(const ExplainedRun& explained) {
  const std::vector<bool> stored = never_fused(explained.workload);
  std::vector<ExcessTraffic> all;
  for (std::size_t index = 0; index < explained.run.subgraphs.size(); ++index) {
    all.push_back(TrafficCount(explained, index, stored).count());
    charge_write_backs(explained.explanation, index, all);
  }
  return all;
}

}  // namespace tilesim
