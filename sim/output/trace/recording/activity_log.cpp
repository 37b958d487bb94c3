#include "sim/output/trace/recording/activity_log.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "sim/ir/hardware/memory_table.h"
#include "sim/output/report/layers.h"

namespace tilesim {

ActivityLog::ActivityLog(SQLite::Database& database, const RecordingScope& scope,
                         const Results& results)
    : scope_(scope),
      results_(results),
      workload_(results.workload),
      steps_(database, "steps", scope),
      transfers_(database, "transfers", scope),
      computes_(database, "computes", scope),
      stalls_(database, "stalls", scope),
      patterns_(database),
      subgraphs_(database, "subgraphs"),
      traffic_(database, "traffic"),
      idle_(database, "idle"),
      open_steps_(results.hardware.cores),
      awaited_(results.hardware.cores) {}

void ActivityLog::on_lowered(int core, const StepTasks& step) {
  const Bytes reused = totals_.count_reuse(workload_, step);
  open_steps_[core].push_back(
      {step.number, step.tile, step.index, step.loaded.bytes, reused, step.stored.bytes});
}

void ActivityLog::on_dram(const DramRecord& record) {
  SubgraphTotals::Traffic& traffic = totals_.traffic[TensorId{record.tensor}];
  (record.direction == Direction::kRead ? traffic.dram_read : traffic.dram_written) +=
      record.service.moved;
  dram_accesses_.push_back(
      {&record.region, record.region, record.direction, record.arrival, record.service});
}

void ActivityLog::on_transfer(const TransferRecord& record) {
  const TensorId id{record.label.id};
  const Tensor& tensor = workload_[id];
  const bool loads = record.direction == Direction::kRead;
  const bool of_memory = !record.on_chip && !record.is_copy;
  if (record.from_chips) return add_reception(record);
  const Bytes bytes = record.useful;
  if (of_memory) (loads ? totals_.traffic[id].loaded : totals_.traffic[id].stored) += bytes;

  const bool reaches_dram = !dram_accesses_.empty() && dram_accesses_[0].origin == &record.region;
  const Service dram = reaches_dram ? record.service : Service{};
  const bool is_hit = record.memory == MemoryId::kDram && results_.hardware.cache &&
                      record.service.cache_hits >= bytes;
  awaited_[record.core].add(record.step, record.direction,
                            {id,
                             record.on_chip ? MemoryId::kScratchpad
                             : is_hit       ? MemoryId::kCache
                                            : record.memory,
                             bytes, record.done});
  if (scope_.keeps(record.start, record.done)) {
    count_recorded(record.direction, dram);
    const char* kind = loads ? "load" : "store";
    if (!of_memory) kind = record.is_copy ? "multicast" : "fetch";
    transfers_.add(record.core, record.start, record.done, record.step, kind, index_of(id),
                   Rectangle{record.label.box, tensor.shape.size()},
                   null_unless(of_memory, PatternWriter::address_of(record.region)),
                   of_memory ? std::optional(patterns_.pattern_of(record.region)) : std::nullopt,
                   bytes, record.service.cache_hits, dram.moved, dram.row_hits, dram.activations,
                   null_unless(reaches_dram, dram.start), null_unless(reaches_dram, dram.end),
                   null_unless(of_memory, row_of(record.memory, results_.hardware).name));
  }
  if (!reaches_dram) add_cache_accesses(record);
  dram_accesses_.clear();
}

// No core makes it, so it is listed under the first.
void ActivityLog::on_copy(const CopyRecord& record) {
  const bool reads_dram = !dram_accesses_.empty();
  const Service dram = reads_dram ? dram_accesses_[0].service : Service{};
  dram_accesses_.clear();
  if (!scope_.keeps(record.start, record.done)) return;
  count_recorded(Direction::kRead, dram);
  transfers_.add(0, record.start, record.done, nullptr, "copy", record.label.id, nullptr, nullptr,
                 nullptr, nullptr, nullptr, PatternWriter::address_of(record.region),
                 patterns_.pattern_of(record.region), record.region.bytes(), 0, dram.moved,
                 dram.row_hits, dram.activations, null_unless(reads_dram, dram.start),
                 null_unless(reads_dram, dram.end), results_.hardware[record.to].name);
}

// The link writes what it receives to the DRAM.
void ActivityLog::add_reception(const TransferRecord& record) {
  const Service dram = dram_accesses_[0].service;
  dram_accesses_.clear();
  if (!scope_.keeps(record.start, record.done)) return;
  count_recorded(Direction::kWrite, dram);
  transfers_.add(record.core, record.start, record.done, record.step, "receive", record.label.id,
                 Rectangle{record.label.box, workload_[TensorId{record.label.id}].shape.size()},
                 PatternWriter::address_of(record.region), patterns_.pattern_of(record.region),
                 record.useful, 0, dram.moved, dram.row_hits, dram.activations, dram.start,
                 dram.end, "dram");
}

void ActivityLog::add_cache_accesses(const TransferRecord& cause) {
  for (const auto& [origin, region, direction, arrival, dram] : dram_accesses_) {
    if (!scope_.keeps(arrival, dram.done)) continue;
    count_recorded(direction, dram);
    transfers_.add(cause.core, arrival, dram.done, cause.step,
                   direction == Direction::kRead ? "fill" : "write_back", cause.label.id, nullptr,
                   nullptr, nullptr, nullptr, nullptr, PatternWriter::address_of(region),
                   patterns_.pattern_of(region), region.bytes(), 0, dram.moved, dram.row_hits,
                   dram.activations, dram.start, dram.end, "dram");
  }
}

void ActivityLog::count_recorded(Direction direction, const Service& dram) {
  (direction == Direction::kRead ? totals_.recorded_read : totals_.recorded_written) += dram.moved;
}

// The steps of a core's resident tiles end in any order.
std::deque<ActivityLog::OpenStep>::iterator ActivityLog::open_step(int core, std::int64_t number) {
  return std::ranges::lower_bound(open_steps_[core], number, {}, &OpenStep::number);
}

void ActivityLog::on_compute(const ComputeRecord& record) {
  awaited_[record.core].on_compute(record, now_);
  if (record.is_write_out) return;  // it counts as a stall
  OpenStep& step = *open_step(record.core, record.step);
  step.compute_start = std::min(step.compute_start.value_or(kNoEnd), record.start);
  step.compute_end = std::max(step.compute_end, record.end);
  const Tensor& result = workload_[workload_[OpId{record.label.id}].output];
  computes_.add(record.core, record.start, record.end, record.step,
                record.unit == Unit::kMatrix ? "matrix" : "vector", record.label.id,
                Rectangle{record.label.box, result.shape.size()}, record.macs);
}

void ActivityLog::on_step(const StepRecord& record) {
  const auto open = open_step(record.core, record.step);
  const OpenStep& step = *open;
  steps_.add(record.core, record.admitted, std::max(record.freed, step.compute_end), step.number,
             step.tile, step.part, step.compute_start, step.loaded, step.reused, step.stored);
  open_steps_[record.core].erase(open);
  awaited_[record.core].end_step(record.step);
}

void ActivityLog::on_stall(const Stall& stall) {
  SubgraphTotals::Idle& idle = totals_.idle[stall.cause];
  ++idle.stalls;
  idle.cycles += stall.end - stall.start;
  const std::string_view cause = name_of(stall.cause);
  if (!scope_.keeps(stall.start, stall.end)) return;
  if (const auto awaited = awaited_[stall.core].behind(stall)) {
    stalls_.add(stall.core, stall.start, stall.end, stall.step, cause, index_of(awaited->tensor),
                row_of(awaited->memory, results_.hardware).name);
  } else {
    const bool is_scratchpad =
        stall.cause == StallCause::kScratchpadSpace || stall.cause == StallCause::kScratchpadPort;
    stalls_.add(stall.core, stall.start, stall.end, stall.step, cause, nullptr,
                null_unless(is_scratchpad, "scratchpad"));
  }
}

void ActivityLog::end_subgraph(const SubgraphRun& run) {
  if (!is_fast_) add_subgraph(scope_.subgraph, run, std::exchange(totals_, {}));
}

void ActivityLog::on_whole_subgraph(std::size_t index, const SubgraphRun& whole,
                                    const Usage& /*left_out*/) {
  if (const std::size_t source = *whole.figures_of; source != index)
    return add_subgraph(index, whole,
                        totals_of_repeat(results_, of_simulated_[source], source, index));
  if (whole.skipped > Cycles(0)) add_skipped_steps(results_, index, whole, totals_);
  add_subgraph(index, whole, of_simulated_[index] = std::exchange(totals_, {}));
}

void ActivityLog::add_subgraph(std::size_t index, const SubgraphRun& run,
                               const SubgraphTotals& totals) {
  using nlohmann::json;
  const Subgraph& subgraph = results_.schedule.subgraphs[index];
  const SubgraphCost& cost = results_.verdict.subgraphs[index];
  const auto& [w, h, k, batch, line] = subgraph.granularity;
  const Usage& usage = run.usage;
  const bool is_recorded =
      run.figures_of.value_or(index) == index && scope_.keeps(run.start, run.end);
  subgraphs_.add(index, run.start, run.end, json(subgraph.ops).dump(), json{w, h, k}.dump(),
                 cost.steps, cost.cycles, usage.dram_read, usage.dram_written, usage[Unit::kMatrix],
                 usage[Unit::kVector], usage[Unit::kDram], usage.peak.scratchpad(), is_recorded,
                 totals.recorded_read, totals.recorded_written, layer_path_of(workload_, subgraph),
                 mapping_text(workload_, subgraph), run.overlaps_next);
  for (const auto& [tensor, traffic] : totals.traffic) {
    traffic_.add(index, index_of(tensor), traffic.loaded, traffic.reused, traffic.stored,
                 traffic.dram_read, traffic.dram_written);
  }
  for (const auto& [cause, idle] : totals.idle)
    idle_.add(index, name_of(cause), idle.stalls, idle.cycles);
}

void ActivityLog::flush() {
  for (EventWriter* events : {&steps_, &transfers_, &computes_, &stalls_}) events->flush();
  for (TableWriter* table : {&subgraphs_, &traffic_, &idle_}) table->flush();
  patterns_.flush();
}

}  // namespace tilesim
