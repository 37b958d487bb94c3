#include "sim/output/trace/trace_views.h"

#include <SQLiteCpp/Exception.h>
#include <sqlite3.h>

#include <nlohmann/json.hpp>

#include "sim/base/message.h"
#include "sim/output/trace/exports/exports.h"
#include "sim/output/trace/layer_choice.h"
#include "sim/output/trace/views/views.h"

namespace tilesim {
namespace {

std::vector<std::string> selection_and(std::vector<std::string> more) {
  more.insert(more.begin(), {"layer", "subgraphs", "cores", "from", "to"});
  return more;
}

void write_input(const TraceFile& trace, std::string_view kind, std::FILE* out) {
  const nlohmann::json content =
      trace.objects(fmt::format("SELECT content FROM inputs WHERE kind = '{}'", kind))
          .at(0)
          .at("content");
  if (content.is_null()) refuse("the {} came from a pipe, so the trace has no copy of it", kind);
  fmt::print(out, "{}", content.get<std::string>());
}

bool shows_window(const TraceView& view) { return std::ranges::count(view.options, "from") > 0; }

// A fast run has records of only one of equal layers.
void note_missing_records(const LayerChoice& layer, const TraceView& view) {
  const auto recorded = std::ranges::count(layer.instances, true, &LayerInstance::is_recorded);
  if (recorded == 0 && layer.recorded_alike) {
    print_message("Note: the trace has no records of it; --subgraphs {} shows a layer like it.\n",
                  *layer.recorded_alike);
  } else if (recorded < std::ssize(layer.instances) && !view.shows_one_instance) {
    print_message("Note: the trace has records of {} of the layer's {} subgraphs.\n", recorded,
                  layer.instances.size());
  }
}

// With the layer's subgraphs in its selection.
ViewOptions narrowed_to_layer(ViewOptions options, const TraceView& view, const TraceFile& trace) {
  if (!options.layer) return options;
  Selection& selection = options.selection;
  const LayerChoice layer = choose_layer(trace, *options.layer, selection.subgraphs);
  selection.subgraphs = layer.subgraphs();
  const bool has_time = options.at || selection.from > Cycles(0) || selection.to < kNoEnd;
  if (shows_window(view)) note_missing_records(layer, view);
  if (!view.shows_one_instance || has_time) return options;
  const LayerInstance typical = typical_of(layer.instances);
  if (typical.end == typical.start) {
    refuse(
        "--layer: subgraph {} takes no time of its own; if it overlaps, look at subgraph {}, for "
        "which its time counts",
        typical.subgraph, std::max<std::int64_t>(typical.subgraph, 1) - 1);
  }
  options.at = (typical.start + typical.end) * 0.5;
  if (selection.subgraphs.ranges.size() == 1) return options;
  selection.subgraphs = {{{typical.subgraph, typical.subgraph}}};
  print_message(
      "Note: this is subgraph {}, a typical one of the layer's {}; --subgraphs chooses another.\n",
      typical.subgraph, layer.instances.size());
  return options;
}

[[noreturn]] void refuse_damaged(const std::filesystem::path& trace, const std::exception& error) {
  refuse("{}: is damaged ({}); trace the run again", trace.string(), error.what());
}

}  // namespace

const std::vector<TraceView>& trace_views() {
  static const std::vector<TraceView> views{
      {"summary",
       "what was run, its totals, and each subgraph",
       {"layer", "subgraphs", "json"},
       write_summary},
      {"traffic",
       "bytes loaded, reused and stored for each tensor, against the minimum",
       {"layer", "subgraphs", "json"},
       write_traffic},
      {"steps", "the steps in a window", selection_and({"limit", "json"}), write_steps},
      {"stalls", "the compute unit's idle time by cause and by tensor, and its longest stalls",
       selection_and({"limit", "json"}), write_stalls},
      {"resident",
       "what the scratchpad holds --at a cycle",
       {"at", "layer", "cores", "json"},
       write_resident,
       true},
      {"memories",
       "what lives in each managed memory over time",
       {"layer", "subgraphs", "from", "to", "limit", "width", "json"},
       write_memories,
       true},
      {"timeline", "how busy each unit is over time", selection_and({"width", "json"}),
       write_timeline, true},
      {"workload",
       "the workload that was run",
       {},
       [](auto& trace, auto&, std::FILE* out) { write_input(trace, "workload", out); }},
      {"schedule",
       "the schedule that was run",
       {},
       [](auto& trace, auto&, std::FILE* out) { write_input(trace, "schedule", out); }},
      {"config",
       "the hardware config, with its defaults",
       {},
       [](auto& trace, auto&, std::FILE* out) { write_input(trace, "config", out); }},
      {"perfetto", "export: JSON for the Perfetto viewer", selection_and({}), export_perfetto},
      {"csv", "export: one --table, with names in place of ids", selection_and({"table"}),
       export_csv},
      {"vcd", "export: waveforms for GTKWave and its kin", selection_and({}), export_vcd},
      {"dramsim3", "export: DRAM requests for DRAMsim3", selection_and({"burst"}), export_dramsim3},
      {"ramulator", "export: DRAM requests for Ramulator 2", selection_and({"burst"}),
       export_ramulator}};
  return views;
}

void write_view(const TraceView& view, const std::filesystem::path& trace,
                const ViewOptions& options, std::FILE* out) try {
  const TraceFile file(trace);
  options.selection.subgraphs.require_below(file.subgraphs, "subgraph");
  options.selection.cores.require_below(file.cores, "core");
  if (const auto narrowing = file.narrowing(); narrowing && shows_window(view))
    print_message("Note: the trace records {}.\n", *narrowing);
  view.write(file, narrowed_to_layer(options, view, file), out);
} catch (const SQLite::Exception& error) {
  const int code = error.getErrorCode();
  if (code != SQLITE_CORRUPT && code != SQLITE_ERROR)
    refuse("{}: {}", trace.string(), error.what());
  refuse_damaged(trace, error);
} catch (const nlohmann::json::exception& error) {
  refuse_damaged(trace, error);
} catch (const std::out_of_range& error) {
  refuse_damaged(trace, error);
}

}  // namespace tilesim
