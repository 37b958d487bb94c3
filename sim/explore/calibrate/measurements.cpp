#include "sim/explore/calibrate/measurements.h"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <cmath>
#include <deque>
#include <map>

#include "sim/app/api/evaluate.h"
#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/explore/calibrate/row_job.h"
#include "sim/input/formats/config/keys.h"
#include "sim/input/formats/config/quantity.h"
#include "sim/input/formats/document/near_miss.h"
#include "sim/input/formats/schedule_file.h"
#include "sim/input/formats/spreadsheet.h"
#include "sim/input/formats/workload_file.h"

namespace tilesim {
namespace {

// What is left of a heading such as "GPU time (us)" without the words for a duration.
std::string unit_in_heading(const std::string& heading) {
  static const std::set<std::string> kWords{"time",    "duration", "latency", "elapsed",
                                            "runtime", "gpu",      "device",  "kernel",
                                            "avg",     "mean",     "median"};
  std::vector<std::string> words;
  boost::split(words, heading, boost::is_any_of("_()[]/"));
  std::erase_if(words, [](const std::string& word) { return kWords.contains(word); });
  const std::string rest = boost::join(words, "");
  return rest.starts_with("time") ? rest.substr(4) : rest;
}

std::optional<double> seconds_per_unit(const std::string& heading) {
  static const std::map<std::string, double> kUnits{{"ns", 1e-9},  {"us", 1e-6}, {"µs", 1e-6},
                                                    {"μs", 1e-6},  {"ms", 1e-3}, {"s", 1},
                                                    {"seconds", 1}};
  const auto unit = kUnits.find(unit_in_heading(heading));
  return unit == kUnits.end() ? std::nullopt : std::optional(unit->second);
}

bool has_units_in_cells(const std::string& heading) {
  return heading == "time" || heading == "duration";
}

bool is_duration(const std::string& heading) {
  return heading == "cycles" || has_units_in_cells(heading) || seconds_per_unit(heading);
}

struct RowCondition {
  explicit RowCondition(const std::string& condition) : text(condition) {
    const std::size_t equals = condition.find('=');
    if (equals == std::string::npos)
      refuse("--where {}: expected COLUMN=VALUE, such as cores=8,32", condition);
    column = keyword(condition.substr(0, equals));
    boost::split(values, condition.substr(equals + 1), boost::is_any_of(","));
  }

  bool allows(const std::string& cell, std::optional<double> number) const {
    return std::ranges::any_of(values, [&](const std::string& value) {
      if (const std::size_t dots = value.find(".."); number && dots != std::string::npos)
        return bound(value.substr(0, dots), -HUGE_VAL) <= *number &&
               *number <= bound(value.substr(dots + 2), HUGE_VAL);
      return parse_number(value) ? parse_number(value) == number : keyword(value) == keyword(cell);
    });
  }

  bool has_range() const { return text.find("..") != std::string::npos; }

  double bound(const std::string& given, double open) const {
    if (!given.empty() && !parse_number(given))
      refuse("--where {}: '{}' is no number; write a range as 8..64, 8.. or ..64", text, given);
    return parse_number(given).value_or(open);
  }

  std::string text;
  std::string column;
  std::vector<std::string> values;
};

// The config key that a column sets, or nothing.
std::string key_of_column(const std::string& heading) {
  if (heading == "buffers") return "dma.buffers";
  if (heading == "cache") return "cache.start";
  return find_config_key(heading) != nullptr && heading != "element_bytes" ? heading : "";
}

// A column that is not used may label its rows or hold other measurements, but not describe them.
void require_harmless(const std::string& path, const std::string& heading) {
  static const std::set<std::string> kLabels{"chip", "cache", "name", "type", "size"};
  static const std::set<std::string> kUnmodelled{
      "split_k",      "num_stages", "dilation",      "window",      "window_size",
      "sparsity",     "trans_a",    "trans_b",       "transpose_a", "transpose_b",
      "weight_dtype", "kv_dtype",   "kv_cache_dtype"};
  if (kLabels.contains(heading) || is_duration(heading)) return;
  if (kUnmodelled.contains(heading)) {
    refuse(
        "{}: the column '{}' changes the kernel, and is not modelled; give those rows a `workload` "
        "and a `schedule` in its place",
        path, heading);
  }
  std::vector<std::string> known = KernelRow::headings();
  known.insert(known.end(), {"workload", "schedule", "buffers", "cache", "cycles"});
  // One word, such as `model` or `latency`, is not meant for a key that has a section.
  const bool is_one_word = heading.find_first_of("._") == std::string::npos;
  for (const ConfigKey& key : config_keys()) {
    const std::string setting = key_of_column(key.path);
    if (!setting.empty() && (!is_one_word || setting.find('.') == std::string::npos))
      known.push_back(setting);
  }
  if (const auto meant = near_miss(heading, known))
    refuse("{}: unknown column '{}'; did you mean '{}'? If not, rename it", path, heading, *meant);
}

// As at_place(), but a refusal of one of the row's cells has its place already.
void at_row(const Field& row, const std::function<void()>& work) try {
  work();
} catch (const InputError& error) {
  if (std::string_view(error.what()).starts_with(row.place() + ":")) throw;
  refuse("{}: {}", row.place(), error.what());
}

class MeasurementReader {
 public:
  MeasurementReader(const std::filesystem::path& path, const Config& config,
                    const MeasurementOptions& options)
      : sheet_(path, is_duration, "`cycles`, or a time such as `ns`"),
        path_(path),
        config_(config),
        options_(options) {
    const std::vector<std::string>& headings = sheet_.headings();
    duration_ = std::ranges::count(headings, "cycles") > 0
                    ? "cycles"
                    : *std::ranges::find_if(headings, is_duration);
  }

  const std::filesystem::path& path() const { return path_; }
  const std::vector<Node>& rows() const { return sheet_.rows(); }
  const std::set<std::filesystem::path>& files() const { return files_; }
  const std::set<std::string>& notes() const { return notes_; }

  const std::vector<std::string>& headings() const { return sheet_.headings(); }

  bool meets(const Field& row, const RowCondition& condition) const {
    if (std::ranges::count(headings(), condition.column) == 0) return true;
    const std::optional<Field> cell = row.find(condition.column);
    return cell && condition.allows(cell->text(), parse_number(sheet_.plain(*cell).text));
  }

  Measurement read(const Field& row) {
    Measurement measurement{row.place(), row.node().line, path_};
    if (!row.find(duration_))
      row.fail("the row has no `{}`; fill it in, or remove the row", duration_);
    read_duration(row.at(duration_), measurement);
    for (const Field& entry : row.entries()) {
      if (const std::string key = used_key(entry.node().key); !key.empty()) {
        measurement.settings.push_back(key + "=" + sheet_.plain(entry).text);
        measurement.keys_of_columns.push_back(key);
      }
    }
    if (row.find("workload")) {
      read_files(row, measurement);
    } else if (has_models()) {
      read_model(row, measurement);
    } else {
      read_kernel(row, measurement);
    }
    at_place(row.place(), [&] { require_valid(measurement); });
    return measurement;
  }

  std::vector<std::string> unused_columns() const {
    const std::vector<std::string> of_kernels = KernelRow::headings();
    std::vector<std::string> unused = sheet_.headings();
    std::erase_if(unused, [&](const std::string& heading) {
      return heading.empty() || heading == duration_ || heading == "workload" ||
             heading == "schedule" ||
             (has_models() && (heading == "model" || heading == "context")) ||
             !used_key(heading).empty() || std::ranges::count(of_kernels, heading) > 0;
    });
    return unused;
  }

 private:
  bool has_models() const {
    return std::ranges::count(headings(), "model") > 0 &&
           std::ranges::count(headings(), "context") > 0;
  }

  std::string used_key(const std::string& heading) const {
    return heading == "cache" && !config_.find("cache") ? "" : key_of_column(heading);
  }

  void read_duration(const Field& given, Measurement& measurement) const {
    const Node node = sheet_.plain(given);
    const Field duration(node, duration_);
    if (duration_ == "cycles") {
      measurement.cycles = Cycles(duration.number(1 / limits::kFigure, limits::kFigure));
    } else if (!has_units_in_cells(duration_)) {
      measurement.seconds =
          duration.number(1 / limits::kFigure, limits::kFigure) * *seconds_per_unit(duration_);
    } else {
      measurement.seconds = read_time(duration, 1).count();
      if (measurement.seconds == 0 || keyword(node.text).find("cycle") != std::string::npos)
        duration.fail("expected a time above 0, such as 12.5 us; cycles go in a column `cycles`");
    }
  }

  void read_files(const Field& row, Measurement& measurement) {
    measurement.name = row.at("workload").text();
    measurement.family = "workload files";
    if (KernelRow(sheet_, row).has_tiles())
      row.fail("the tiles of a `workload` go in its `schedule`; clear their cells");
    const std::optional<DType> dtype = KernelRow(sheet_, row).dtype();
    const std::filesystem::path workload = path_.parent_path() / measurement.name;
    files_.insert(workload);
    at_place(row.place(), [&] {
      set_workload(measurement, fmt::format("{} {}", measurement.name, dtype ? dtype->name : ""),
                   [&] {
                     WorkloadSpec spec = options_.load_workload(workload, {});
                     if (dtype) override_dtype(spec, *dtype);
                     return spec;
                   });
      if (!row.find("schedule")) return;
      const std::filesystem::path schedule = path_.parent_path() / row.at("schedule").text();
      files_.insert(schedule);
      measurement.schedule = load_schedule(schedule, measurement.job_on(config_).setup.workload);
    });
  }

  // The time for each token of a language model's decoding.
  void read_model(const Field& cells, Measurement& measurement) {
    const std::string& model = cells.at("model").text();
    const std::array<std::string, 3> places{model, "../models/" + model,
                                            "../llm/" + model + ".json"};
    const auto* const place = std::ranges::find_if(places, [&](const std::string& one) {
      std::error_code unusable;
      return std::filesystem::exists(path_.parent_path() / one, unusable);
    });
    if (place == places.end())
      cells.at("model").fail(
          "there is no '{}' beside this file, or in ../models; name a model's folder or "
          "config.json",
          model);
    const KernelRow row(sheet_, cells);
    const Node context = sheet_.plain(cells.at("context"));
    const MeasurementOptions::Dims dims{
        {"batch", row.size("batch")},
        {"tokens", 1},
        {"context", Field(context, "context").integer(1, limits::kExtent)}};
    measurement.op = model;
    measurement.family = "language models";
    measurement.name = fmt::format("{}:{}x{}", model, dims.at("batch"), dims.at("context"));
    const std::filesystem::path path = *files_.insert(path_.parent_path() / *place).first;
    at_place(cells.place(), [&] {
      set_workload(measurement, measurement.name,
                   [&] { return options_.load_workload(path, dims); });
    });
  }

  void read_kernel(const Field& cells, Measurement& measurement) {
    if (cells.find("schedule")) cells.fail("the row has a `schedule`, but no `workload`; add it");
    const KernelRow row(sheet_, cells);
    const TimedKernel& kernel = row.kernel();
    const Shape sizes = row.sizes();
    const DType dtype = row.dtype().value_or(options_.dtype.value_or(DType::named("bf16")));
    measurement.op = kernel.op;
    measurement.family = kernel.family;
    measurement.name =
        fmt::format("{}{}", kernel.op == "matmul" ? "" : kernel.op + ":", fmt::join(sizes, "x"));
    if (row.toolchain()) measurement.family += ", " + cells.at("kernel").text();
    if (row.is_taken_as_gated()) {
      notes_.insert(
          "rows with `kernel`, `cluster_m` and `cluster_n` and no `op` are taken as silu(x A) "
          "times x B; for plain products, add a column `op` that says matmul");
    } else if (cells.find("kernel") && !row.toolchain()) {
      notes_.insert(
          "`kernel` is only a label, but for mosaic-gpu, mosaic-tpu and triton in a row with "
          "tiles");
    }
    at_row(cells, [&] {
      RowJob job =
          row_job(row, dtype, resolve_hardware(config_.with(measurement.settings), std::nullopt));
      measurement.workload = std::make_shared<WorkloadSpec>(std::move(job.workload));
      measurement.writes_cache = job.writes_cache;
      // What the row's own columns set comes last, and wins.
      measurement.settings.insert(measurement.settings.begin(), job.settings.begin(),
                                  job.settings.end());
      if (job.schedule.empty()) return;
      const Node schedule = parse_yaml(job.schedule, "its schedule");
      measurement.schedule =
          read_schedule(Field(schedule), measurement.job_on(config_).setup.workload);
    });
  }

  // Rows with the same `identity` share one workload.
  void set_workload(Measurement& measurement, const std::string& identity,
                    const std::function<WorkloadSpec()>& read_spec) {
    std::shared_ptr<const WorkloadSpec>& workload = workloads_[identity];
    if (!workload) workload = std::make_shared<WorkloadSpec>(read_spec());
    measurement.workload = workload;
  }

  void require_valid(const Measurement& measurement) const {
    const Job job = measurement.job_on(config_);
    if (!measurement.schedule) return;
    const Results results = check_schedule(job, {*measurement.schedule});
    for (const Diagnostic& fault : results.verdict.diagnostics) {
      if (fault.severity == Severity::kError)
        refuse("the schedule is invalid on '{}': {}", results.hardware.name, fault.message);
    }
  }

  Spreadsheet sheet_;
  std::filesystem::path path_;
  const Config& config_;
  const MeasurementOptions& options_;
  std::string duration_;  // the heading
  std::map<std::string, std::shared_ptr<const WorkloadSpec>> workloads_;
  std::set<std::filesystem::path> files_;
  std::set<std::string> notes_;
};

}  // namespace

Measurements load_measurements(const std::vector<std::string>& paths, const Config& config,
                               const MeasurementOptions& options) {
  std::deque<MeasurementReader> readers;
  std::vector<std::string> headings;
  for (const std::string& path : paths) {
    const MeasurementReader& reader = readers.emplace_back(path, config, options);
    if (reader.rows().empty())
      refuse("{}: has no rows below its headings; add the measurements", path);
    headings.insert(headings.end(), reader.headings().begin(), reader.headings().end());
  }
  const std::vector<RowCondition> conditions(options.conditions.begin(), options.conditions.end());
  for (const RowCondition& condition : conditions) {
    if (std::ranges::count(headings, condition.column) == 0)
      refuse("--where {}: no such column; {}", condition.text,
             suggestion(condition.column, headings));
  }

  Measurements measurements;
  std::set<std::string> unused;
  std::set<std::string> notes;
  std::set<std::string> chips;
  for (MeasurementReader& reader : readers) {
    for (const std::string& heading : reader.unused_columns()) {
      if (std::ranges::count(conditions, heading, &RowCondition::column) > 0) continue;
      require_harmless(reader.path().string(), heading);
      unused.insert(heading);
    }
    for (const Node& node : reader.rows()) {
      const Field row(node);
      const auto meets = [&](const RowCondition& one) { return reader.meets(row, one); };
      const auto counts = [&](const RowCondition& one) { return one.has_range() || meets(one); };
      if (!std::ranges::all_of(conditions, counts)) continue;
      measurements.rows.emplace_back(reader.read(row)).is_in_range =
          std::ranges::all_of(conditions, meets);
      if (const std::optional<Field> chip = row.find("chip")) chips.insert(chip->text());
    }
    measurements.files.insert(reader.files().begin(), reader.files().end());
    notes.insert(reader.notes().begin(), reader.notes().end());
  }
  if (std::ranges::none_of(measurements.rows, &Measurement::is_in_range))
    refuse("{}: no row meets every --where; loosen them", listed(paths));
  measurements.notes.assign(notes.begin(), notes.end());
  if (chips.size() > 1) {
    measurements.notes.push_back(fmt::format(
        "the rows are of several chips, and all ran on '{}'; pick one, as with --where chip={}",
        config.name(), *chips.begin()));
  }
  if (!unused.empty()) {
    measurements.notes.push_back(
        fmt::format("columns that are not used: {}", listed({unused.begin(), unused.end()})));
  }
  return measurements;
}

}  // namespace tilesim
