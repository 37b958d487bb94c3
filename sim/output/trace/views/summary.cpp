#include <fmt/format.h>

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

json subgraph_list(const TraceFile& trace, const std::string& is_chosen) {
  json subgraphs = trace.objects(
      "SELECT *, end_cycle - start_cycle AS simulated_cycles FROM subgraphs WHERE " + is_chosen);
  for (json& subgraph : subgraphs) {
    subgraph["ops"] = trace.names_of_ops(subgraph.at("ops"));
    subgraph["granularity"] = json::parse(subgraph.at("granularity").get<std::string>());
    for (const char* flag : {"recorded", "overlaps_next"}) subgraph[flag] = subgraph[flag] == 1;
  }
  return subgraphs;
}

json summary_json(const TraceFile& trace, const NumberSet& subgraphs) {
  const std::string is_chosen = TraceFile::among("subgraph", subgraphs);
  std::string totals = "coalesce(max(peak_scratchpad_bytes), 0) AS peak_scratchpad_bytes";
  if (!subgraphs.ranges.empty()) totals += ", sum(end_cycle - start_cycle) AS chosen_cycles";
  for (const char* column :
       {"steps", "dram_read_bytes", "dram_written_bytes", "matrix_busy_cycles",
        "vector_busy_cycles", "dram_busy_cycles", "recorded_read_bytes", "recorded_written_bytes"})
    totals += fmt::format(", coalesce(sum({0}), 0) AS {0}", column);
  json summary =
      trace
          .objects(fmt::format("SELECT *, user_version AS schema_version FROM run, "
                               "(SELECT {} FROM subgraphs WHERE {}), pragma_user_version",
                               totals, is_chosen))
          .at(0);
  summary.erase("user_version");
  for (const char* table : {"steps", "transfers", "computes", "stalls", "buffers", "occupancy"}) {
    summary["rows"][table] =
        trace.objects(fmt::format("SELECT coalesce(max(rowid), 0) AS n FROM {}", table))[0]["n"];
  }
  summary["narrowed"] = trace.narrowing().has_value();
  summary["skipped"] = trace.skipped();
  summary["idle"] =
      trace.objects("SELECT cause, sum(stalls) AS stalls, sum(cycles) AS cycles FROM idle WHERE " +
                    is_chosen + " GROUP BY cause ORDER BY 3 DESC");
  summary["memories"] =
      trace.has_table("memories") ? trace.objects("SELECT * FROM memories") : json::array();
  summary["subgraphs"] = subgraph_list(trace, is_chosen);
  return summary;
}

std::string totals_text(const TraceFile& trace, const json& summary) {
  const Cycles chosen(summary.value("chosen_cycles", trace.cycles.count()));
  const auto busy = [&](const char* key, int units) {
    return share_text(Cycles(summary.at(key)) / (chosen * units));
  };
  const json& rows = summary.at("rows");
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<12}{}\n", label, value);
  };
  line("Workload", shortened(summary.at("workload"), 88));
  line("Schedule",
       summary.at("schedule").is_null() ? "a plain one" : shortened(summary.at("schedule"), 88));
  line("Hardware",
       fmt::format("{}, {}", name_cell(summary.at("hardware")), counted(trace.cores, "core")));
  line("Simulated", fmt::format("{} cycles ({}), {} on the analytic {}", cycles_text(trace.cycles),
                                seconds_text(trace.cycles, trace.clock_hz),
                                change_text(trace.cycles, Cycles(summary.at("analytic_cycles"))),
                                cycles_cell(summary.at("analytic_cycles"))));
  const bool is_part = summary.contains("chosen_cycles");
  if (is_part) {
    line("Chosen", fmt::format("{}: {} cycles, {} of the run. The figures below are theirs",
                               counted(std::ssize(summary.at("subgraphs")), "subgraph"),
                               cycles_text(chosen), share_text(chosen / trace.cycles)));
  }
  line("Busy", fmt::format("matrix {}, vector {}, DRAM {}", busy("matrix_busy_cycles", trace.cores),
                           busy("vector_busy_cycles", trace.cores), busy("dram_busy_cycles", 1)));
  line("DRAM", fmt::format("{} bytes read, {} written", count_cell(summary.at("dram_read_bytes")),
                           count_cell(summary.at("dram_written_bytes"))));
  line("Scratchpad",
       fmt::format("{} at the peak, of {}", bytes_cell(summary.at("peak_scratchpad_bytes")),
                   readable(trace.scratchpad_capacity)));
  if (is_part) return text;
  for (const json& memory : summary.at("memories")) {
    if (memory.at("name") == "dram" || memory.at("name") == "scratchpad") continue;
    line("Memory",
         fmt::format("{}: {} read, {} written; {} at the peak, of {}", name_cell(memory.at("name")),
                     bytes_cell(memory.at("read_bytes")), bytes_cell(memory.at("written_bytes")),
                     bytes_cell(memory.at("peak_bytes")), bytes_cell(memory.at("capacity_bytes"))));
  }
  line("Recorded",
       fmt::format("{}: {}, {}, {}", trace.narrowing().value_or("the whole run"),
                   counted(rows.at("steps"), "step"), counted(rows.at("transfers"), "transfer"),
                   counted(rows.at("stalls"), "stall")));
  if (trace.narrowing()) {
    line("", fmt::format("with {} bytes read from DRAM, {} written",
                         count_cell(summary.at("recorded_read_bytes")),
                         count_cell(summary.at("recorded_written_bytes"))));
  }
  return text;
}

std::string summary_text(const TraceFile& trace, const json& summary) {
  Table table(
      {"subgraph", "<layer", "<ops", "from cycle", "cycles", "steps", "read", "written", "<tiles"});
  for (const json& subgraph : summary.at("subgraphs")) {
    const std::string layer = subgraph.value("layer", "");
    const bool is_op = std::ranges::count(subgraph.at("ops"), json(layer)) > 0;
    table.add({subgraph.at("subgraph").dump(), is_op ? "" : name_cell(layer),
               name_cell(listed(subgraph.at("ops"), 3)), cycles_cell(subgraph.at("start_cycle")),
               cycles_cell(subgraph.at("simulated_cycles")), count_cell(subgraph.at("steps")),
               bytes_cell(subgraph.at("dram_read_bytes")),
               bytes_cell(subgraph.at("dram_written_bytes")),
               shortened(subgraph.value("mapping", ""), 60)});
  }
  std::string text = totals_text(trace, summary) + "\n" + table.text();
  if (summary.at("idle").empty()) return text;
  return text + fmt::format("\nIdle time of the compute unit{}:\n{}",
                            trace.cores > 1 ? ", summed over the cores" : "",
                            idle_table(summary.at("idle")));
}

}  // namespace

void write_summary(const TraceFile& trace, const ViewOptions& options, std::FILE* out) {
  const json summary = summary_json(trace, options.selection.subgraphs);
  fmt::print(out, "{}", options.json ? json_text(summary) : summary_text(trace, summary));
}

}  // namespace tilesim
