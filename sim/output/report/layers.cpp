#include "sim/output/report/layers.h"

#include <algorithm>
#include <unordered_map>

#include "sim/base/text.h"
#include "sim/ir/schedule/fusion.h"
#include "sim/output/report/energy_report.h"

namespace tilesim {
namespace {

std::string kind_of_op(const Workload& workload, const Op& op) {
  const auto channels = [&](int operand) { return workload[op.inputs[operand]].shape[1]; };
  return op.type == "conv" && channels(0) > 1 && channels(1) == 1 ? "depthwise_conv" : op.type;
}

// The composite that the op runs as a part of, or else itself.
const Op& whole_of(const Workload& workload, const Subgraph& subgraph, OpId op) {
  const Op* whole = &workload[op];
  for (const Op* running : Fusion(workload, subgraph).ops_as_run()) {
    const Op& last = workload[workload.order[running->rank]];
    if (running != &last && std::ranges::count(last.composite->parts, op) > 0) whole = running;
  }
  return *whole;
}

void add_subgraph(LayerTotal& total, const Results& results, std::size_t index) {
  const SubgraphCost& cost = results.verdict.subgraphs[index];
  total.subgraphs.push_back(index);
  total.analytic += cost.cycles;
  total.loaded += cost.loaded.bytes;
  total.stored += cost.stored.bytes;
  if (!results.run) return;
  total.is_simulated = true;
  total.shares_time |= results.run->subgraphs[index].overlaps_next ||
                       (index > 0 && results.run->subgraphs[index - 1].overlaps_next);
  total.simulated += results.run->subgraphs[index].cycles();
  total.matrix_useful += results.verdict.subgraphs[index].matrix;
  total.usage.add(results.run->subgraphs[index].usage);
  if (const auto joules = joules_of(results.hardware, results.run->subgraphs[index]))
    total.joules = total.joules.value_or(0) + *joules;
}

// `name_of(subgraph, main op, its kind)` tells which total a subgraph counts under.
std::vector<LayerTotal> totals_by(const Results& results, const auto& name_of) {
  const Workload& workload = results.workload;
  std::vector<LayerTotal> totals;
  std::unordered_map<std::string, std::size_t> places;
  std::vector<bool> counted_before(workload.ops.size());
  for (std::size_t index = 0; index < results.verdict.subgraphs.size(); ++index) {
    const Subgraph& subgraph = results.schedule.subgraphs[index];
    if (subgraph.ops.empty()) continue;  // it had only free ops
    const OpId main = main_op_of(workload, subgraph);
    const std::string kind = kind_of_op(workload, whole_of(workload, subgraph, main));
    const auto [place, is_new] =
        places.emplace(name_of(index, workload[main], kind), totals.size());
    if (is_new) {
      totals.push_back({place->first, kind, main, module_of(workload, subgraph),
                        layer_path_of(workload, subgraph)});
    }
    LayerTotal& total = totals[place->second];
    add_subgraph(total, results, index);
    if (is_new ||
        macs_of_op(workload, workload[main]) > macs_of_op(workload, workload[total.main_op])) {
      total.main_op = main;
      total.kind = kind;
      total.fused_ops = subgraph.ops.size() - 1;
    }
    for (const OpId op : subgraph.ops) {
      if (counted_before[index_of(op)]) continue;
      counted_before[index_of(op)] = true;
      total.ops.push_back(op);
      total.macs += macs_of_op(workload, workload[op]);
    }
  }
  if (results.run && !joules_of(results.hardware, results.run->total())) {
    for (LayerTotal& total : totals) total.joules.reset();
  }
  std::ranges::stable_sort(totals, std::greater<>{}, &LayerTotal::time);
  return totals;
}

}  // namespace

std::optional<double> LayerTotal::matrix_use(const Hardware& hardware) const {
  const Cycles busy = usage[Unit::kMatrix];
  if (hardware.compute.model == ComputeModel::kCost || busy == Cycles(0) || shares_time)
    return std::nullopt;
  return matrix_useful / busy;
}

std::optional<double> LayerTotal::share_of_peak(const Hardware& hardware) const {
  if (!matrix_use(hardware)) return std::nullopt;
  return matrix_useful / (simulated * hardware.cores);
}

std::optional<Unit> LayerTotal::bottleneck(const Hardware& hardware) const {
  return bottleneck_of({.end = simulated, .usage = usage}, hardware);
}

std::vector<EqualLayersTotal> totals_of_equal_layers(const Results& results) {
  const std::vector<EqualLayers> groups = equal_layers(results.workload, results.schedule);
  std::vector<std::size_t> group_of(results.schedule.subgraphs.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const std::size_t subgraph : groups[group].subgraphs) group_of[subgraph] = group;
  }
  std::vector<EqualLayersTotal> totals;
  for (LayerTotal& total : totals_by(results, [&](std::size_t subgraph, auto&, auto&) {
         return std::to_string(group_of[subgraph]);
       })) {
    const EqualLayers& layers = groups[group_of[total.subgraphs[0]]];
    total.name = listed(layers.names, 3);
    totals.push_back({layers, std::move(total)});
  }
  return totals;
}

LayerInstance typical_of(std::vector<LayerInstance> instances) {
  if (std::ranges::any_of(instances, &LayerInstance::is_recorded))
    std::erase_if(instances, [](const LayerInstance& one) { return !one.is_recorded; });
  std::ranges::stable_sort(instances, {},
                           [](const LayerInstance& one) { return one.end - one.start; });
  return instances[instances.size() / 2];
}

std::vector<LayerTotal> totals_by_layer(const Results& results) {
  return totals_by(results, [](std::size_t, const Op& main, auto&) { return main.layer; });
}

std::vector<LayerTotal> totals_by_kind(const Results& results) {
  return totals_by(results, [](std::size_t, auto&, const std::string& kind) { return kind; });
}

}  // namespace tilesim
