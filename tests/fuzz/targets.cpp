// The libFuzzer targets. TILESIM_FUZZ names the one to run. A refusal is a good answer; any other
// exception, a sanitizer's report, a hang or a broken expect() is a finding.

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "sim/base/error.h"
#include "sim/explore/calibrate/measurements.h"
#include "sim/explore/calibrate/row_job.h"
#include "sim/explore/search/plain_schedule.h"
#include "sim/explore/sweep/sweep_table.h"
#include "sim/input/formats/scalesim/architecture.h"
#include "sim/input/formats/scalesim/topology.h"
#include "sim/input/formats/schedule_file.h"
#include "sim/input/formats/workload_file.h"
#include "sim/input/llm/forward_pass.h"
#include "sim/output/database/integrity.h"
#include "sim/output/trace/trace_views.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/small_jobs.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace tilesim::fuzz {
namespace {

namespace fs = std::filesystem;

// An input of several files has a line `---` between them.
std::vector<std::string> parts_of(std::string_view text) {
  std::vector<std::string> parts;
  boost::iter_split(parts, text, boost::first_finder("\n---\n"));
  return parts;
}

// Each input has the folder to itself.
class ScratchFolder {
 public:
  ScratchFolder() { expect(mkdtemp(path_.data()) != nullptr, "cannot make a folder"); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path add(const char* name, std::string_view bytes) const {
    fs::path file = fs::path(path_) / name;
    expect((std::ofstream(file) << bytes).good(), "cannot write the input");
    return file;
  }

 private:
  std::string path_ = fs::temp_directory_path() / "tilesim-fuzz-XXXXXX";
};

Node document_of(std::string_view text) {
  return text.starts_with('{') ? parse_json(text, "input") : parse_yaml(text, "input");
}

WorkloadSpec spec_of(std::string_view text) { return read_workload(Field(document_of(text))); }

void cost(const WorkloadSpec& spec) { cost_op_by_op(spec, hardware_for(spec)); }

void fuzz_workload(std::string_view text) { cost(spec_of(text)); }

// A workload, and a schedule.
void fuzz_schedule(std::string_view text) {
  const std::vector<std::string> parts = parts_of(text);
  if (parts.size() != 2) return;
  const Node document = document_of(parts[1]);
  const WorkloadSpec spec = spec_of(parts[0]);
  if (std::ssize(spec.ops) > kMostNodes) return;
  const Hardware hardware = hardware_for(spec);
  const Workload workload = build_workload(spec, hardware.element_bytes, hardware.chips);
  check_if_small(workload, read_schedule(Field(document), workload), hardware);
}

void fuzz_pattern(std::string_view text) {
  static const DramDevice device = *resolve_dram(Config::load("hbm2")).first.device;
  serve_if_small(read_pattern(Field(document_of(text))), device);
}

void fuzz_config(std::string_view text) {
  static const WorkloadSpec spec = spec_of(R"(
    tensors: {a: {shape: [70, 50]}, b: {shape: [50, 3], weight: true, stored_bits: 3}}
    ops: [{type: matmul, inputs: [a, b], output: c, base_cost: 9},
          {type: attention, inputs: [c, c, c], output: d, base_cost: 1},
          {type: rms_norm, inputs: [d], output: e, base_cost: 1},
          {type: all_reduce, inputs: [e], output: f, base_cost: 1}])");
  static const TransferPattern pattern = read_pattern(Field(document_of(R"(streams:
    - {op: read, rows: 9, row_bytes: 200, pitch_bytes: 4100, tiles_x: 3, step_x_bytes: 70}
    - {op: write, base: 1e6, row_bytes: 900})")));
  // A made-up path could name any file of this machine.
  const Node document = parse_yaml(text, "input");
  const Node* parent = document.find("extends");
  if (parent != nullptr && std::ranges::count(presets(), parent->text, &Preset::name) == 0) return;

  const Config config = Config::from_yaml(text, "input");
  const Hardware hardware = resolve_hardware(config, ContestMachine{Elements(9000), 16, 32, 32});
  const Workload workload = build_workload(spec, hardware.element_bytes, hardware.chips);
  check_if_small(workload, op_by_op(workload), hardware);
  if (hardware.dram.device) serve_if_small(pattern, *hardware.dram.device);
  // It is slow, and only it makes use of these sections.
  if (document.find("library") != nullptr || document.find("memories") != nullptr)
    check_if_small(workload, plain_schedule(workload, hardware).schedule, hardware);
}

void fuzz_onnx(std::string_view bytes) {
  cost(load_onnx(ScratchFolder().add("model.onnx", bytes), {.most_nodes = kMostNodes}));
}

// One --vary option, or a file of them.
void fuzz_sweep(std::string_view text) {
  Grid grid;
  if (text.find('\n') == text.npos) {
    grid.add_option(std::string(text));
  } else {
    grid.add_file(ScratchFolder().add("grid.yaml", text));
  }
  expect(grid.at(grid.size() - 1).size() == grid.axes.size(), "a point lacks a value");
  grid.workload_settings_at(grid.size() - 1);
}

// The reader checks the schedule of each row with tiles, which is too slow for a large kernel. So
// such a row is only made into its job.
bool has_large_tiled_row(const fs::path& table) {
  constexpr double kMostVolume = 1 << 25;
  const Spreadsheet sheet(
      table, [](const std::string& heading) { return !heading.empty(); }, "");
  return std::ranges::any_of(sheet.rows(), [&](const Node& cells) {
    const KernelRow row(sheet, Field(cells));
    if (!row.has_tiles()) return false;
    double volume = 1;
    for (const std::int64_t size : row.sizes()) volume *= static_cast<double>(size);
    if (volume > kMostVolume) row_job(row, DType::named("bf16"), hardware_for({}));
    return volume > kMostVolume;
  });
}

// A table, and the conditions of --where, one a line.
void fuzz_measurements(std::string_view text) {
  static const Config config = Config::load("h100-sxm");
  std::vector<std::string> parts = parts_of(text);
  MeasurementOptions options;
  if (parts.size() > 1) boost::split(options.conditions, parts[1], boost::is_any_of("\n"));
  // Whatever path a row makes up, these are the files. A slash could lead to others.
  if (text.find('/') != text.npos) return;
  const ScratchFolder folder;
  const fs::path model = folder.add("model", R"({"model_type": "llama", "vocab_size": 64,
    "hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 4, "num_hidden_layers": 1})");
  const fs::path workload = folder.add(
      "workload", "tensors: {x: {shape: [9, 9]}}\nops: [{type: relu, inputs: [x], output: y}]");
  folder.add("schedule", "version: 2\nsubgraphs: [{ops: [y], tile: {h: 4}}]");
  options.load_workload = [&](const std::string& /*path*/, const MeasurementOptions::Dims& dims) {
    return load_workload(dims.empty() ? workload : model, {.dims = dims});
  };
  const fs::path table = folder.add("rows.csv", parts[0]);
  if (!has_large_tiled_row(table)) load_measurements({table}, config, options);
}

void fuzz_topology(std::string_view text) {
  cost(load_scalesim_topology(ScratchFolder().add("layers.csv", text)));
}

void fuzz_scalesim_config(std::string_view text) {
  std::vector<std::string> notes;
  fuzz_config(to_yaml(read_scalesim_architecture(text, "input", notes)));
}

// A map of `chips` and the sizes of --dim, a config.json, and perhaps an hf_quant_config.json.
void fuzz_llm(std::string_view text) {
  constexpr std::int64_t kMostChips = 64;
  constexpr std::size_t kMostLayers = 4;
  const std::vector<std::string> parts = parts_of(text);
  if (parts.size() < 2) return;
  const Node sizes = parse_yaml(parts[0], "input");
  OnnxOptions options;
  Hardware hardware = hardware_for({});
  for (const Field& size : Field(sizes).entries()) {
    if (size.node().key == "chips") {
      hardware.chips = static_cast<int>(size.integer(1, kMostChips));
    } else {
      options.dims[size.node().key] = size.integer(0, std::int64_t{1} << 40);
    }
  }
  const ScratchFolder folder;
  if (parts.size() > 2) folder.add("hf_quant_config.json", parts[2]);
  const WorkloadSpec spec = load_workload(folder.add("config.json", parts[1]), options);
  if (!spec.llm) return;
  LlmPass pass = spec.llm->pass;
  pass.model.layers.resize(std::min(pass.model.layers.size(), kMostLayers));
  cost_op_by_op(forward_pass(pass, {.chips = hardware.chips}), hardware);
}

// Every view, unless the file is refused as a whole. An export may rightly be very long, so it goes
// to a disk that soon fills.
void fuzz_trace(std::string_view bytes) {
  static std::array<char, 1 << 18> disk;
  static std::FILE* const out = fmemopen(disk.data(), disk.size(), "w");
  const ScratchFolder folder;
  const fs::path trace = folder.add("trace.db", bytes);
  const std::array choices{ViewOptions{.at = Cycles(100)},
                           ViewOptions{.json = true, .layer = "mix"}};
  const ViewOptions& options = choices[checksum_of(bytes) % choices.size()];
  for (const TraceView& view : trace_views()) {
    std::rewind(out);
    try {
      write_view(view, trace, options, out);
    } catch (const InputError& error) {
      if (std::string_view(error.what()).find("damaged") != std::string_view::npos) return;
    } catch (const std::system_error&) {
      expect(std::ferror(out) != 0, "a system call failed");
    }
  }
}

// What `tilesim sweep -o` stores.
void fuzz_results(std::string_view bytes) {
  const ScratchFolder folder;
  const SweepDatabase database(folder.add("sweep.db", bytes));
  const SweepTable table(database, {});
  expect(!table.text().empty() && !table.csv().empty() && !table.json().empty(),
         "it shows nothing");
}

struct Target {
  void (*run)(std::string_view);
  void (*mutate)(std::string&, Random&) = mutate_text;
};

const Target& chosen_target() {
  static const std::map<std::string, Target> targets{{"workload", {fuzz_workload}},
                                                     {"schedule", {fuzz_schedule}},
                                                     {"config", {fuzz_config}},
                                                     {"pattern", {fuzz_pattern}},
                                                     {"measurements", {fuzz_measurements}},
                                                     {"sweep", {fuzz_sweep}},
                                                     {"topology", {fuzz_topology}},
                                                     {"cfg", {fuzz_scalesim_config}},
                                                     {"llm", {fuzz_llm}},
                                                     {"onnx", {fuzz_onnx, mutate_model}},
                                                     {"trace", {fuzz_trace, mutate_database}},
                                                     {"results", {fuzz_results, mutate_database}}};
  const char* name = std::getenv("TILESIM_FUZZ");
  expect(name != nullptr && targets.contains(name), "TILESIM_FUZZ names no target");
  return targets.at(name);
}

}  // namespace
}  // namespace tilesim::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    tilesim::fuzz::chosen_target().run({data, size});
  } catch (const tilesim::InputError&) {
    return 0;
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  tilesim::fuzz::Random random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string input(data, size);
  tilesim::fuzz::chosen_target().mutate(input, random);
  return input.copy(data, most);
}
