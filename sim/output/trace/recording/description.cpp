#include "sim/output/trace/recording/description.h"

#include <nlohmann/json.hpp>

#include "sim/evaluate/analysis/peak_memory.h"
#include "sim/ir/schedule/stored_tensors.h"
#include "sim/output/report/energy_report.h"
#include "sim/output/report/memories_report.h"
#include "sim/output/trace/recording/tables.h"

namespace tilesim {
namespace {

void describe_graph(SQLite::Database& database, const Workload& workload,
                    const Schedule& schedule) {
  using nlohmann::json;
  const std::vector<bool> stored = must_be_stored(workload, schedule.rules());
  TableWriter tensors(database, "tensors");
  for (std::int32_t id = 0; id < std::ssize(workload.tensors); ++id) {
    const Tensor& tensor = workload.tensors[id];
    const bool is_computed = tensor.producer && !workload[*tensor.producer].is_free;
    tensors.add(id, tensor.name, json(tensor.shape).dump(),
                null_unless(!tensor.dtype.name.empty(), tensor.dtype.name), tensor.dtype.bits,
                tensor.view.base, tensor.bytes(tensor.whole.elements()), !is_computed,
                is_computed && stored[id]);
  }
  tensors.flush();

  TableWriter ops(database, "ops");
  for (std::size_t id = 0; id < workload.ops.size(); ++id) {
    const Op& op = workload.ops[id];
    ops.add(id, op.name, op.type, json(op.inputs).dump(), index_of(op.output));
  }
  ops.flush();
}

void describe_energy(SQLite::Database& database, const Hardware& hardware, const Run& run) {
  const auto write = [&](const char* name, const auto& labels, const auto& amounts_of) {
    TableWriter table(database, name);
    for (std::size_t subgraph = 0; subgraph < run.subgraphs.size(); ++subgraph) {
      const auto amounts = amounts_of(run.subgraphs[subgraph]).values;
      for (std::size_t index = 0; index < amounts.size(); ++index) {
        if (amounts[index] > 0) table.add(subgraph, std::string(labels[index]), amounts[index]);
      }
    }
    table.flush();
  };
  write("actions", kActionNames, [&](const SubgraphRun& one) { return actions_of(hardware, one); });
  if (!energy_of(hardware, run.total())) return;
  write("energy", kPartNames,
        [&](const SubgraphRun& one) { return energy_of(hardware, one).value_or(ByPart{}); });
}

void describe_memories(SQLite::Database& database, const Results& results, const Run& run) {
  TableWriter memories(database, "memories");
  for (const auto& [memory, read, written, peak] : memory_uses(results, run))
    memories.add(memory.name, memory.capacity, read, written, peak);
  memories.flush();

  TableWriter stays(database, "stays");
  for (const Stay& stay : stays_of(results.workload, results.schedule, results.hardware)) {
    if (!is_managed(stay.memory) || run.subgraphs.empty()) continue;
    stays.add(results.hardware[stay.memory].name, index_of(stay.tensor), stay.bytes, stay.first,
              stay.last, run.subgraphs[stay.first].start, run.subgraphs[stay.last].end,
              stay.is_workspace);
  }
  stays.flush();
}

void describe_skipped(SQLite::Database& database, const Results& results, const Run& run) {
  TableWriter skipped(database, "skipped");
  for (std::size_t index = 0; index < run.subgraphs.size(); ++index) {
    const SubgraphRun& one = run.subgraphs[index];
    if (one.skipped == Cycles(0)) continue;
    const std::int64_t shown = one.figures_of == index ? one.simulated_steps : 0;
    skipped.add(index, std::max(one.end - one.skipped, one.start), one.end,
                results.verdict.subgraphs[index].steps - shown, one.figures_of);
  }
  skipped.flush();
}

}  // namespace

void describe_run(SQLite::Database& database, const Results& results, const Run& run,
                  const TraceInputs& inputs, const Selection& selection) {
  const Hardware& hardware = results.hardware;
  const std::optional<DramDevice>& device = hardware.dram.device;
  TableWriter row(database, "run");
  row.add(results.workload_name, null_unless(!results.schedule_name.empty(), results.schedule_name),
          hardware.name, hardware.clock_hz, hardware.cores, hardware.scratchpad.capacity,
          device ? std::optional(device->burst_bytes) : std::nullopt, hardware.dram.clock_period,
          results.verdict.cycles(), run.cycles(), selection.from,
          null_unless(selection.to < kNoEnd, selection.to));
  row.flush();

  TableWriter texts(database, "inputs");
  texts.add("workload", inputs.workload);
  texts.add("schedule", inputs.schedule);
  texts.add("config", inputs.config);
  texts.flush();

  describe_graph(database, results.workload, results.schedule);
  describe_energy(database, hardware, run);
  describe_memories(database, results, run);
  describe_skipped(database, results, run);
}

}  // namespace tilesim
