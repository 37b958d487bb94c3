#include "sim/output/page/report_page.h"

#include <nlohmann/json.hpp>

#include "sim/evaluate/analysis/peak_memory.h"
#include "sim/output/page/page.h"
#include "sim/output/report/layers.h"
#include "sim/output/report/llm_answer.h"
#include "sim/output/report/results_json.h"
#include "sim/output/report/results_text.h"

namespace tilesim {
namespace {

using nlohmann::json;

json graph_json(const Workload& workload) {
  json graph{{"tensors", json::array()}, {"ops", json::array()}};
  for (const Tensor& tensor : workload.tensors) {
    graph["tensors"].push_back({{"name", tensor.name},
                                {"shape", tensor.shape},
                                {"producer", tensor.producer ? json(*tensor.producer) : json()}});
  }
  for (const Op& op : workload.ops) {
    graph["ops"].push_back({{"name", op.name},
                            {"layer", op.layer},
                            {"type", op.type},
                            {"inputs", op.inputs},
                            {"output", op.output},
                            {"product", op.is_product()},
                            {"free", op.is_free}});
  }
  return graph;
}

json machine_json(const Hardware& hardware) {
  const bool has_peak = hardware.compute.model != ComputeModel::kCost;
  return {{"summary", hardware_text(hardware)},
          {"cores", hardware.cores},
          {"dram_bytes_per_cycle", hardware.dram.bandwidth.count()},
          {"roof_bytes_per_cycle", hardware.chip_bandwidth().count()},
          {"macs_per_cycle", has_peak ? json(hardware.compute.macs_per_cycle) : json()}};
}

// The stays in managed memories: by memory, [tensor, bytes, first and last subgraph, is a
// workspace].
json stays_json(const Results& results) {
  json stays = json::object();
  for (const Stay& stay : stays_of(results.workload, results.schedule, results.hardware)) {
    if (!is_managed(stay.memory)) continue;
    stays[results.hardware[stay.memory].name].push_back(
        {index_of(stay.tensor), stay.bytes.count(), stay.first, stay.last, stay.is_workspace});
  }
  return stays;
}

std::int64_t typical_subgraph(const EqualLayers& layers, const Run& run) {
  std::vector<LayerInstance> instances;
  for (const std::size_t index : layers.subgraphs) {
    const SubgraphRun& one = run.subgraphs[index];
    instances.push_back({static_cast<std::int64_t>(index), one.start, one.end,
                         one.figures_of.value_or(index) == index});
  }
  return typical_of(std::move(instances)).subgraph;
}

// Each subgraph, and each row of equal layers, is a part that the page can be narrowed to.
void add_parts(json& schedule, const Results& results) {
  std::vector<EqualLayers> parts;
  std::vector<json*> entries;
  auto row = schedule["equal_layers"].begin();
  for (const auto& [layers, total] : totals_of_equal_layers(results)) {
    row->update(
        {{"name", total.name},
         {"main_op", total.main_op},
         {"typical", typical_subgraph(layers, *results.run)},
         {"bound_by", bottleneck_label(total.bottleneck(results.hardware), results.hardware)}});
    parts.push_back(layers);
    entries.push_back(&*row++);
    for (const std::size_t index : layers.subgraphs) {
      parts.push_back(single_layer(results.workload, results.schedule, index));
      entries.push_back(&schedule["subgraphs"][index]);
    }
  }
  auto entry = entries.begin();
  for (const std::vector<Finding>& findings : findings_of_each(results.explained(), parts))
    (**entry++)["findings"] = findings_json(findings);
}

// Turns what --json prints for a schedule into what the page needs.
void adapt(json& schedule, const Results& results) {
  for (const char* key : {"tensors", "ops", "layers", "kinds"}) schedule.erase(key);
  if (schedule["fits"].is_boolean()) schedule["memory"] = results.memory().text();
  schedule["timeline"] = results.timeline.empty() ? json() : json::parse(results.timeline);
  for (std::size_t index = 0; index < results.verdict.subgraphs.size(); ++index) {
    const Subgraph& subgraph = results.schedule.subgraphs[index];
    json& entry = schedule["subgraphs"][index];
    entry.update({{"ops", subgraph.ops},
                  {"layer", layer_path_of(results.workload, subgraph)},
                  {"retained", subgraph.retained},
                  {"compute_cycles", results.verdict.subgraphs[index].compute.count()},
                  {"mapping", mapping_text(results.workload, subgraph)},
                  {"findings", json::array()}});
    if (results.run) entry["start"] = results.run->subgraphs[index].start.count();
  }
  if (!results.run) return;
  add_parts(schedule, results);
  schedule["stays"] = stays_json(results);
  if (results.workload.llm) schedule["answer"] = llm_answer(results);
}

}  // namespace

std::string report_page(const std::vector<Results>& all, const std::vector<std::string>& options,
                        const std::string& config) {
  json data = ranking_json(all);
  data.update(graph_json(all.front().workload));
  data["contest"] = all.front().workload.is_numbered;
  data["machine"] = machine_json(all.front().hardware);
  data["machine"]["config"] = config;
  data["options"] = options;
  for (std::size_t index = 0; index < all.size(); ++index)
    adapt(data["schedules"][index], all[index]);
  return html_page("report", data);
}

}  // namespace tilesim
