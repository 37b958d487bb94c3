#include "sim/output/report/results_json.h"

#include <nlohmann/json.hpp>

#include "sim/ir/program/instruction_choice.h"
#include "sim/output/report/energy_report.h"
#include "sim/output/report/layers.h"
#include "sim/output/report/llm_answer.h"
#include "sim/output/report/memories_report.h"
#include "sim/output/report/ranking.h"
#include "sim/output/report/run_figures.h"
#include "sim/output/report/side_by_side.h"

namespace tilesim {
namespace {

using nlohmann::json;

json cycles_or_null(const std::optional<Cycles>& cycles) {
  return cycles ? json(cycles->count()) : json();
}

json diagnostics_json(const Diagnostics& diagnostics) {
  json list = json::array();
  for (const Diagnostic& fault : diagnostics) {
    list.push_back({{"severity", fault.severity == Severity::kError ? "error" : "warning"},
                    {"code", fault.code},
                    {"subgraph", fault.subgraph ? json(*fault.subgraph) : json()},
                    {"message", fault.message}});
  }
  return list;
}

json subgraph_json(const Workload& workload, const Subgraph& subgraph, const SubgraphCost& cost) {
  json ops = json::array();
  for (const OpId op : subgraph.ops) ops.push_back(workload[op].name);
  return {
      {"ops", ops},
      {"granularity", {subgraph.granularity.w, subgraph.granularity.h, subgraph.granularity.k}},
      {"batch", subgraph.granularity.batch},
      {"tile_columns", subgraph.granularity.line > 0 ? json(subgraph.granularity.line) : json()},
      {"split", cost.split},
      {"buffers", cost.buffers},
      {"cluster", {{"h", cost.cluster.h}, {"w", cost.cluster.w}}},
      {"resident_tiles", cost.resident_tiles},
      {"overlap", subgraph.overlap},
      {"lower_bound_cycles", cost.floor.cycles().count()},
      {"analytic_cycles", cost.cycles.count()},
      {"estimated_cycles", cost.estimated.count()},
      {"claimed_cycles", cycles_or_null(subgraph.claimed)},
      {"steps", cost.steps},
      {"loads", cost.loads},
      {"loaded_elements", cost.loaded.elements.count()},
      {"stored_elements", cost.stored.elements.count()},
      {"working_set_elements", cost.working_set_elements.count()},
      {"loaded_bytes", cost.loaded.bytes.count()},
      {"stored_bytes", cost.stored.bytes.count()},
      {"working_set_bytes", cost.working_set.scratchpad().count()}};
}

json tensors_json(const Workload& workload) {
  const auto pair = [](const std::optional<Tiling>& tiling) {
    return tiling ? json{tiling->rows, tiling->columns} : json();
  };
  json tensors = json::object();
  for (const Tensor& tensor : workload.tensors) {
    json requests = json::array();
    for (const OpId op : tensor.tiling_requests)
      requests.push_back({{"op", workload[op].name}, {"tiling", pair(workload[op].tiling)}});
    tensors[tensor.name] = {{"shape", tensor.shape},
                            {"dtype", tensor.dtype.name.empty() ? json() : json(tensor.dtype.name)},
                            {"tiling", pair(tensor.tiling)},
                            {"tiling_wishes", requests}};
  }
  return tensors;
}

json kernel_json(const std::optional<InstructionChoice>& kernel) {
  if (!kernel) return nullptr;
  const json narrow =
      kernel->narrow == Narrow::kNone ? json() : json(kernel->narrow == Narrow::kM ? "M" : "N");
  return {{"tile", {kernel->tile.m, kernel->tile.n, kernel->tile.k}},
          {"narrow", narrow},
          {"transposed", kernel->transposed()}};
}

json ops_json(const Workload& workload, const Hardware& hardware) {
  json ops = json::object();
  for (const Op& op : workload.ops)
    ops[op.name] = {{"type", op.type},
                    {"free", op.is_free},
                    {"kernel", kernel_json(instruction_for(*op.rule, hardware))},
                    {"part_of", nullptr}};
  // An attention comes after its softmax, and so has the last word.
  for (const OpId id : workload.order) {
    if (!workload[id].composite) continue;
    for (const OpId part : workload[id].composite->parts)
      ops[workload[part].name]["part_of"] = workload[id].composite->whole.type;
  }
  return ops;
}

json run_json(const SubgraphRun& run) {
  json figures{{"simulated_cycles", run.cycles().count()},
               {"simulated_steps", run.simulated_steps}};
  for (const auto& [name, of] : kRunFigures)
    figures[name] = std::visit([](auto value) { return json(value); }, of(run.usage));
  return figures;
}

template <class Key, std::size_t kCount>
json ledger_json(const Ledger<Key, kCount>& ledger) {
  json list = json::array();
  for (const auto& [key, cycles] : ledger.largest_first()) {
    list.push_back({{"cause", name_of(key)},
                    {"cycles", cycles.count()},
                    {"description", description_of(key)}});
  }
  return list;
}

json memory_json(const Results& results) {
  const MemoryFit memory = results.memory();
  const bool is_valid = results.verdict.valid();
  const std::optional<Bytes>& capacity = results.hardware.dram_capacity;
  return {{"peak_dram_bytes", is_valid ? json(memory.needed().count()) : json()},
          {"dram_capacity_bytes", capacity ? json(capacity->count()) : json()},
          {"fits", is_valid && capacity ? json(!memory.overflows()) : json()}};
}

void add_explanation(json& root, const Results& results) {
  auto subgraph = root["subgraphs"].begin();
  for (const SubgraphExplanation& one : results.explanation->subgraphs) {
    subgraph++->update({{"gap", ledger_json(one.gap.causes)}, {"idle", ledger_json(one.idle)}});
  }
  root["gap"] = ledger_json(results.explanation->gap());
  root["idle"] = ledger_json(results.explanation->idle());
  for (std::size_t index = 0; index < results.run->subgraphs.size(); ++index) {
    root["subgraphs"][index]["bound_by"] = bottleneck_name(
        bottleneck_of(results.run->subgraphs[index], results.hardware), results.hardware);
  }
  root["equal_layers"] = json::array();
  for (const EqualLayersTotal& equal : totals_of_equal_layers(results))
    root["equal_layers"].push_back(equal_layers_json(equal, results));
  const Bound& bound = results.bound;
  root["bound"] = {{"by", bottleneck_name(bound.unit, results.hardware)},
                   {"share_of_peak", bound.share_of_peak},
                   {"least_cycles", bound.least.count()},
                   {"reached", bound.is_reached},
                   {"message", bound.message}};
  root["findings"] = findings_json(results.findings);
  if (!results.advised) return;
  root["advised_cycles"] = results.advised->cycles.count();
  root["advice"] = {{"trials", results.advised->trials},
                    {"tried_everything", results.advised->tried_everything}};
}

}  // namespace

json findings_json(const std::vector<Finding>& findings) {
  json list = json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"cause", finding.cause},
                    {"subgraph", finding.subgraph},
                    {"cycles", finding.cycles.count()},
                    {"message", finding.message}});
    if (finding.is_tried) list.back()["saves_cycles"] = finding.cycles.count();
    if (!finding.remark.empty()) list.back()["remark"] = finding.remark;
    if (!finding.set.empty()) list.back()["set"] = finding.set;
  }
  return list;
}

json results_json(const Results& results) {
  const Verdict& verdict = results.verdict;
  json root{{"workload", results.workload_name},
            {"schedule", results.schedule_name.empty() ? json() : json(results.schedule_name)},
            {"plain_schedule", results.schedule_name.empty()},
            {"hardware", results.hardware.name},
            {"chips", results.hardware.chips},
            {"clock_hz", results.hardware.clock_hz},
            {"scratchpad_capacity_bytes", results.hardware.scratchpad.capacity.count()},
            {"notes", results.workload.notes},
            {"valid", verdict.valid()},
            {"diagnostics", diagnostics_json(verdict.diagnostics)},
            {"lower_bound_cycles", verdict.floor.cycles().count()},
            {"analytic_cycles", verdict.cycles().count()},
            {"estimated_cycles", verdict.estimated().count()},
            {"claimed_cycles", cycles_or_null(results.claimed())},
            {"steps", verdict.steps()},
            {"macs", results.workload.macs},
            {"channels_last", results.schedule.is_channels_last()},
            {"subgraphs", json::array()},
            {"tensors", tensors_json(results.workload)},
            {"ops", ops_json(results.workload, results.hardware)}};
  const bool has_energy = results.run && joules_of(results.hardware, results.run->total());
  for (std::size_t index = 0; index < verdict.subgraphs.size(); ++index) {
    json& subgraph = root["subgraphs"].emplace_back(subgraph_json(
        results.workload, results.schedule.subgraphs[index], verdict.subgraphs[index]));
    if (!results.run) continue;
    subgraph.update(run_json(results.run->subgraphs[index]));
    subgraph["overlaps_next"] = results.run->subgraphs[index].overlaps_next;
    subgraph["energy_joules"] =
        has_energy ? number_json(joules_of(results.hardware, results.run->subgraphs[index]))
                   : json();
  }
  root.update(layers_json(results));
  root.update(energy_json(results));
  root.update(memory_json(results));
  if (results.workload.llm && verdict.valid()) root["llm"] = llm_answer_json(results);
  if (!results.run) return root;
  root.update(run_json(results.run->total()));
  root["memories"] = memories_json(results);
  root["verified"] = results.run->verification ? json(results.run->verification->passed) : json();
  if (results.explanation) add_explanation(root, results);
  return root;
}

json ranking_json(const std::vector<Results>& all) {
  const Ranking ranking = rank(all);
  const auto place = [](int number) { return number == 0 ? json() : json(number); };
  json root{
      {"valid", std::ranges::all_of(all, [](const Results& one) { return one.verdict.valid(); })},
      {"fastest", ranking.fastest ? json(*ranking.fastest) : json()},
      {"roofline_misjudges", ranking.misjudged.has_value()},
      {"side_by_side", side_by_side_json(all)}};
  for (std::size_t index = 0; index < all.size(); ++index) {
    root["schedules"]
        .emplace_back(results_json(all[index]))
        .update({{"analytic_rank", place(ranking.analytic[index])},
                 {"simulated_rank", place(ranking.simulated[index])}});
  }
  return root;
}

std::string json_text(const json& value) {
  return value.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace tilesim
