#include <cmath>
#include <nlohmann/json.hpp>

#include "sim/base/text.h"
#include "sim/output/report/figures.h"
#include "sim/output/report/results_json.h"
#include "sim/output/report/table.h"
#include "sim/output/trace/views/cells.h"
#include "sim/output/trace/views/views.h"

namespace tilesim {
namespace {

using nlohmann::json;

Selection instant_of(const TraceFile& trace, const ViewOptions& options) {
  if (!options.at) refuse("resident needs a time; add --at CYCLE or --layer NAME");
  const Cycles at = *options.at;
  if (at >= trace.cycles)
    refuse("--at {}: the run ends at cycle {}", at.count(), cycles_text(trace.cycles));
  return {.subgraphs = options.selection.subgraphs,
          .cores = options.selection.cores,
          .from = at,
          .to = Cycles(std::nextafter(at.count(), kNoEnd.count()))};
}

json resident_json(const TraceFile& trace, const Selection& instant) {
  const json subgraphs = trace.objects(
      "SELECT subgraph FROM " + TraceFile::recorded_subgraphs(instant) + " AND end_cycle > ?1",
      instant);
  if (subgraphs.empty() && !instant.subgraphs.ranges.empty() && !trace.narrowing())
    refuse("--at {}: the layer does not run then; leave out one of --at and --layer",
           instant.from.count());
  if (subgraphs.empty() || !trace.recorded.overlaps(instant.from, instant.to)) {
    refuse("--at {}: the trace records {}; trace the run again with that cycle in it",
           instant.from.count(), trace.narrowing().value_or("nothing there"));
  }
  const std::string buffers = TraceFile::rows_of("buffers", instant) + " AND end_cycle > ?1";
  const std::string name = "(SELECT name FROM tensors WHERE id = tensor) AS tensor";
  const auto select = [&](const std::string& columns, const std::string& rows, const char* order) {
    return trace.objects(fmt::format("SELECT {} FROM {} {}", columns, rows, order), instant);
  };
  return {
      {"cycle", instant.from.count()},
      {"subgraph", subgraphs[0]["subgraph"]},
      {"scratchpad_capacity_bytes", trace.scratchpad_capacity.count()},
      {"cores", select("core, bytes", TraceFile::rows_of("occupancy", instant), "ORDER BY core")},
      {"tensors",
       select(
           name + ", role, count(DISTINCT core) AS cores, count(*) AS buffers, sum(bytes) AS bytes",
           buffers, "GROUP BY buffers.tensor, role ORDER BY 5 DESC")},
      {"buffers",
       select(fmt::format("core, role, {}, {} AS rectangle, bytes, step, steps, start_cycle, "
                          "end_cycle",
                          name, kRectangleSql),
              buffers, "ORDER BY core, start_cycle, buffers.rowid")}};
}

std::string buffers_table(const json& buffers) {
  Table table({"<tensor", "<rectangle", "<role", "space", "step", "steps", "since", "until"});
  for (const json& buffer : buffers) {
    table.add({name_cell(buffer.at("tensor")),
               buffer.at("rectangle").is_null() ? "-" : buffer.at("rectangle"),
               name_cell(buffer.at("role")), bytes_cell(buffer.at("bytes")),
               count_cell(buffer.at("step")), count_cell(buffer.at("steps")),
               cycles_cell(buffer.at("start_cycle")), cycles_cell(buffer.at("end_cycle"))});
  }
  return table.text();
}

std::string tensors_table(const json& tensors) {
  Table table({"<tensor", "<role", "cores", "buffers", "space"});
  for (const json& tensor : tensors) {
    table.add({name_cell(tensor.at("tensor")), name_cell(tensor.at("role")),
               count_cell(tensor.at("cores")), count_cell(tensor.at("buffers")),
               bytes_cell(tensor.at("bytes"))});
  }
  return table.text() + "\n--cores N lists the buffers of one core.\n";
}

std::string resident_text(const TraceFile& trace, const json& resident) {
  const json& cores = resident.at("cores");
  const json* fullest = &cores.at(0);
  for (const json& core : cores) {
    if (core.at("bytes") > fullest->at("bytes")) fullest = &core;
  }
  const Bytes used(fullest->at("bytes"));
  std::string heading = fmt::format(
      "At cycle {}, in subgraph {}, core {}{} holds {} of {} ({}).\n",
      cycles_cell(resident.at("cycle")), resident.at("subgraph").dump(), fullest->at("core").dump(),
      cores.size() > 1 ? fmt::format(", the fullest of {},", cores.size()) : "", readable(used),
      readable(trace.scratchpad_capacity), share_text(used / trace.scratchpad_capacity));
  if (resident.at("buffers").empty()) return heading;
  return heading + "\n" +
         (cores.size() > 1 ? tensors_table(resident.at("tensors"))
                           : buffers_table(resident.at("buffers")));
}

}  // namespace

void write_resident(const TraceFile& trace, const ViewOptions& options, std::FILE* out) {
  const json resident = resident_json(trace, instant_of(trace, options));
  fmt::print(out, "{}", options.json ? json_text(resident) : resident_text(trace, resident));
}

}  // namespace tilesim
