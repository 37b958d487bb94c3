#include "sim/formats/workload_file.h"

#include <algorithm>
#include <array>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/formats/contest_problem.h"

namespace tilesim {
namespace {

TensorSpec read_tensor(const Field& field) {
  static constexpr std::array<std::string_view, 2> kLayouts{"row_major", "column_major"};
  field.allow_keys({"shape", "dtype", "layout", "pitch", "pack_k"});
  TensorSpec tensor{.name = field.node().key, .place = field.place()};
  if (const auto shape = field.find("shape")) {
    tensor.shape.emplace();
    for (const Field& size : shape->items())
      tensor.shape->push_back(size.integer(1, limits::kExtent));
  }
  if (const auto dtype = field.find("dtype")) {
    const std::string& name = dtype->text();
    tensor.dtype = at_place(dtype->place(), [&] { return DType::named(name); });
  }
  if (const auto layout = field.find("layout"))
    tensor.layout.column_major = layout->choice(kLayouts) == 1;
  if (const auto pitch = field.find("pitch"))
    tensor.layout.pitch = pitch->integer(1, limits::kExtent);
  if (const auto pack = field.find("pack_k"))
    tensor.layout.pack_k = pack->integer(1, limits::kPack);
  return tensor;
}

// Text that is no number or flag is left for the op to refuse, since it knows its keys.
std::vector<double> read_attribute(const Field& field) {
  if (!field.is_list()) {
    const std::string word = keyword(field.node().text);
    if (word == "true" || word == "false") return {word == "true" ? 1.0 : 0.0};
    const std::optional<double> value = parse_number(field.node().text);
    return value ? std::vector{*value} : std::vector<double>{};
  }
  std::vector<double> values;
  for (const Field& item : field.items()) values.push_back(item.number());
  return values;
}

OpSpec read_op(const Field& field) {
  field.refuse_misspelt_keys({"inputs", "output"});
  OpSpec op{
      .type = field.at("type").text(), .output = field.at("output").text(), .place = field.place()};
  const auto name = field.find("name");
  op.name = name ? name->text() : op.output;
  for (const Field& input : field.at("inputs").items()) op.inputs.push_back(input.text());
  if (const auto tiling = field.find("tiling")) {
    const std::vector<Field> sizes = tiling->items(2, "rows, columns");
    op.tiling = {sizes[0].integer(1, limits::kPack), sizes[1].integer(1, limits::kPack)};
  }
  if (const auto cost = field.find("base_cost")) op.base_cost = cost->number(0, limits::kFigure);
  if (const auto layer = field.find("layer")) op.layer = layer->text();
  for (const Field& entry : field.entries()) {
    const std::string key = keyword(entry.node().key);
    if (std::ranges::count(kCommonOpKeys, key) == 0) op.attributes[key] = read_attribute(entry);
  }
  return op;
}

WorkloadSpec read_own_workload(const Field& root) {
  root.require_known_version();
  root.allow_keys({"version", "description", "tensors", "ops", "outputs", "notes"});
  WorkloadSpec spec;
  for (const Field& tensor : root.at("tensors").entries())
    spec.tensors.push_back(read_tensor(tensor));
  for (const Field& op : root.at("ops").items()) spec.ops.push_back(read_op(op));
  if (spec.ops.empty()) root.at("ops").fail("the workload has no ops; add one");
  for (const auto& [key, list] :
       {std::pair{"outputs", &spec.outputs}, std::pair{"notes", &spec.notes}}) {
    const auto stated = root.find(key);
    for (const Field& item : stated ? stated->items() : std::vector<Field>{})
      list->push_back(item.text());
  }
  return spec;
}

}  // namespace

WorkloadSpec read_workload(const Field& root) {
  if (root.find("subgraphs")) {
    root.fail(
        "this is a schedule, where a workload was expected; the order is WORKLOAD, then SCHEDULE");
  }
  if (root.find("extends") || root.find("dram") || root.find("compute")) {
    root.fail("this is a hardware config, where a workload was expected; give it with --hw");
  }
  return root.find("widths") || root.find("op_types") ? read_contest_problem(root)
                                                      : read_own_workload(root);
}

WorkloadSpec load_workload(const std::filesystem::path& path, const OnnxOptions& options) {
  if (keyword(path.extension().string()) == ".onnx") return load_onnx(path, options);
  if (!options.dims.empty() || options.copy_unknown_ops) {
    refuse("{}: --dim and --copy-unknown-ops apply only to an .onnx file; leave them out",
           path.string());
  }
  const Node root = read_document(path);
  return read_workload(Field(root));
}

void override_dtype(WorkloadSpec& spec, DType dtype) {
  if (spec.contest)
    refuse(
        "a contest problem counts elements, not bytes; set the config's `element_bytes` instead");
  for (TensorSpec& tensor : spec.tensors) {
    const std::string_view stated = tensor.dtype ? tensor.dtype->name : "";
    if (stated != "int32" && stated != "int64" && stated != "bool") tensor.dtype = dtype;
  }
}

}  // namespace tilesim
