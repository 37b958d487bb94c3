#include "sim/output/report/llm_answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "sim/base/text.h"
#include "sim/input/llm/pass.h"
#include "sim/output/report/figures.h"
#include "sim/output/report/layers.h"
#include "sim/output/report/memory_fit.h"
#include "sim/output/report/table.h"

namespace tilesim {
namespace {

// A kind of layer, over all of the model's layers.
struct LayerAnswer {
  LayerTotal total;
  Cycles time;
  std::string bound_by;
  std::optional<double> busy;  // that unit's share of the time, in a simulation
};

LayerAnswer simulated_answer(const LayerTotal& layer, const Results& results) {
  const std::optional<Unit> unit = layer.bottleneck(results.hardware);
  LayerAnswer answer{layer, layer.simulated, bottleneck_label(unit, results.hardware)};
  if (unit) answer.busy = own_busy_time(*unit, layer.usage, results.hardware) / layer.simulated;
  return answer;
}

// By the same rule, from the estimate's busy times. Those tell memories apart too roughly to name
// one.
LayerAnswer estimated_answer(const LayerTotal& layer, const Results& results) {
  const Hardware& hardware = results.hardware;
  const std::vector<UnitRow> units = units_of(hardware);
  SubgraphRun sum;
  for (const std::size_t index : layer.subgraphs) {
    const SubgraphCost& cost = results.verdict.subgraphs[index];
    sum.end += cost.estimated;
    for (const UnitRow& row : units)
      sum.usage[row.unit] +=
          cost.estimated_busy[row.unit] * (is_shared(row.unit) ? 1.0 : hardware.cores);
    sum.usage[Unit::kLink] += cost.floor.link;
  }
  const std::optional<Unit> unit = bottleneck_of(sum, hardware);
  if (!unit || unit == Unit::kLink) return {layer, sum.end, bottleneck_label(unit, hardware)};
  return {layer, sum.end, unit == Unit::kMatrix || unit == Unit::kVector ? "compute" : "memory"};
}

Cycles time_of_all_stages(const Results& results) {
  return results.run ? results.run->cycles() : results.verdict.estimated();
}

Cycles time_without_waits(const Results& results) {
  return time_of_all_stages(results) + results.hardware.library.between_passes;
}

// Each microbatch passes every stage, and each stage takes every microbatch.
Cycles pass_time(const Results& results) {
  const LlmShard& shard = *results.workload.llm;
  if (shard.microbatches == 1) return time_without_waits(results);
  std::vector<Cycles> stages(shard.stage_ends.size());
  for (std::size_t index = 0; index < results.verdict.subgraphs.size(); ++index) {
    const std::vector<OpId>& ops = results.schedule.subgraphs[index].ops;
    if (ops.empty()) continue;
    stages[std::ranges::upper_bound(shard.stage_ends, index_of(ops[0])) -
           shard.stage_ends.begin()] += results.run ? results.run->subgraphs[index].cycles()
                                                    : results.verdict.subgraphs[index].estimated;
  }
  return std::max(time_without_waits(results),
                  std::ranges::max(stages) * static_cast<double>(shard.microbatches));
}

// Heaviest first.
std::vector<LayerAnswer> layer_answers(const Results& results) {
  std::vector<LayerAnswer> answers;
  for (const LayerTotal& layer : totals_by_layer(results)) {
    answers.push_back(results.run ? simulated_answer(layer, results)
                                  : estimated_answer(layer, results));
  }
  if (const Cycles gap = results.hardware.library.between_passes; gap > Cycles(0))
    answers.push_back({{"between_passes"}, gap, "host"});
  if (const Cycles wait = pass_time(results) - time_without_waits(results); wait > Cycles(0))
    answers.push_back({{"pipeline_wait"}, wait, "slowest stage"});
  std::ranges::stable_sort(answers, std::greater<>{}, &LayerAnswer::time);
  return answers;
}

std::string layout_text(const LlmShard& shard) {
  const LlmLayout& layout = shard.layout;
  if (layout.pp * layout.dp * layout.ep == 1) return "";
  return fmt::format(
      " as tp={}, dp={}, ep={} and pp={}{}", layout.tp, layout.dp, layout.ep, layout.pp,
      layout.pp == 1 ? ""
                     : fmt::format(", in {} microbatch{}. The other figures are those of one of "
                                   "them, through all the stages",
                                   shard.microbatches, shard.microbatches == 1 ? "" : "es"));
}

double seconds_in(Cycles cycles, const Results& results) {
  return cycles.count() / results.hardware.clock_hz;
}

bool is_decode(const LlmPass& pass) { return pass.tokens == 1; }

}  // namespace

double seconds_of_pass(const Results& results) { return seconds_in(pass_time(results), results); }

double tokens_per_second(const Results& results) {
  const LlmPass& pass = results.workload.llm->pass;
  return static_cast<double>(pass.batch * pass.tokens) / seconds_of_pass(results);
}

std::string llm_layers_text(const Results& results) {
  Table table({"<layers", "kernels", "multiply-adds", "traffic", "time", "share", "<bound by"});
  const Cycles whole = pass_time(results);
  for (const auto& [layer, time, bound_by, busy] : layer_answers(results)) {
    table.add(
        {layer.name, layer.subgraphs.empty() ? "" : with_commas(std::ssize(layer.subgraphs)),
         layer.macs > 0 ? with_commas(layer.macs) : "",
         layer.subgraphs.empty() ? "" : readable(layer.loaded + layer.stored),
         seconds_text(time, results.hardware.clock_hz),
         fmt::format("{:.1f}%", 100 * (time / whole)),
         busy ? fmt::format("{}, {} busy", bound_by, share_text(*busy)) : std::string(bound_by)});
  }
  return table.text();
}

std::vector<AnswerLine> llm_answer(const Results& results) {
  const LlmShard& shard = *results.workload.llm;
  const LlmPass& pass = shard.pass;
  const double rate = tokens_per_second(results);
  const auto rate_text = [](double value) { return with_commas(value, value < 100 ? 1 : 0); };
  const std::string step = fmt::format(
      "{} of {}{}, on {}", counted(pass.batch, "sequence"), counted(pass.tokens, "new token"),
      pass.context > 0 ? fmt::format(" after {} cached", with_commas(pass.context)) : "",
      counted(shard.chips, "chip") + layout_text(shard));
  const double clock_hz = results.hardware.clock_hz;
  std::string time = seconds_text(pass_time(results), clock_hz);
  if (const Cycles gap = results.hardware.library.between_passes; gap > Cycles(0))
    time += fmt::format(" (with {} between passes)", seconds_text(gap, clock_hz));
  if (!results.run) time += " by the estimate; `tilesim run` simulates it";
  const std::string rates = pass.batch == 1
                                ? rate_text(rate)
                                : fmt::format("{} in all, {} for each sequence", rate_text(rate),
                                              rate_text(rate / static_cast<double>(pass.batch)));
  const MemoryFit memory = results.memory();
  const std::string_view caveat = memory.overflows() ? ", but only if the model fitted" : "";
  return {{is_decode(pass) ? "Decode step" : "Prefill", step},
          {is_decode(pass) ? "Time per token" : "Time to first token",
           fmt::format("{}{}", time, caveat)},
          {"Tokens a second", fmt::format("{}{}", rates, caveat)},
          {"Memory", memory.text()}};
}

std::string llm_answer_text(const Results& results) {
  std::string text;
  for (const auto& [label, answer] : llm_answer(results))
    text += fmt::format("{:<21}{}\n", label, wrapped(answer, 21));
  return text;
}

nlohmann::json llm_answer_json(const Results& results) {
  using nlohmann::json;
  const LlmShard& shard = *results.workload.llm;
  const LlmPass& pass = shard.pass;
  const json seconds = seconds_of_pass(results);
  const MemoryFit memory = results.memory();
  const std::optional<bool> fits = memory.fits();
  json answer{{"batch", pass.batch},
              {"tokens", pass.tokens},
              {"context", pass.context},
              {"chips", shard.chips},
              {"tp", shard.layout.tp},
              {"dp", shard.layout.dp},
              {"ep", shard.layout.ep},
              {"pp", shard.layout.pp},
              {"seconds_per_token", is_decode(pass) ? seconds : json()},
              {"seconds_to_first_token", is_decode(pass) ? json() : seconds},
              {"tokens_per_second", tokens_per_second(results)},
              {"weight_bytes", shard.weights.count()},
              {"cache_bytes", shard.cache.count()},
              {"activation_bytes", memory.activations().count()},
              {"memory_bytes", fits ? json(results.hardware.dram_capacity->count()) : json()},
              {"fits", fits ? json(*fits) : json()}};
  for (const LayerAnswer& layer : layer_answers(results)) {
    answer["layers"].push_back({{"name", layer.total.name},
                                {"seconds", seconds_in(layer.time, results)},
                                {"share", layer.time / pass_time(results)},
                                {"bound_by", layer.bound_by}});
  }
  return answer;
}

}  // namespace tilesim
