#include "sim/explore/calibrate/kernel_row.h"

#include <boost/algorithm/string.hpp>
#include <map>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"
#include "sim/explore/calibrate/collective_rows.h"

namespace tilesim {
namespace {

using OtherNames = std::map<std::string, std::vector<std::string>>;

const OtherNames kOtherHeadings{{"op", {"op_name", "operator"}},
                                {"causal", {"is_causal"}},
                                {"dtype", {"data_type"}},
                                {"batch", {"batch_size"}},
                                {"heads", {"num_heads", "n_heads", "num_attention_heads"}},
                                {"kv_heads", {"num_kv_heads", "n_kv_heads", "num_key_value_heads"}},
                                {"queries", {"q_len", "seqlen_q", "seq_len", "seqlen", "tokens"}},
                                {"keys", {"kv_len", "seqlen_k"}},
                                {"head_dim", {"head_size", "headdim"}},
                                {"rows", {"num_tokens", "tokens"}},
                                {"columns", {"cols", "hidden_size"}},
                                {"tile_m", {"block_m"}},
                                {"tile_n", {"block_n"}},
                                {"tile_k", {"block_k"}},
                                {"tile_queries", {"block_q"}},
                                {"tile_keys", {"block_kv"}}};

const std::map<std::string, std::string> kOtherOps{
    {"gemm", "matmul"},           {"mm", "matmul"},
    {"linear", "matmul"},         {"conv2d", "conv"},
    {"rmsnorm", "rms_norm"},      {"layernorm", "layer_norm"},
    {"silu_and_mul", "silu_mul"}, {"gelu_and_mul", "gelu_mul"}};

// A size that a row leaves out: that of another column, or a number.
const std::map<std::string, std::string> kSameSizeAs{{"kv_heads", "heads"}, {"keys", "queries"}};
const std::map<std::string, std::int64_t> kDefaultSizes{
    {"batch", 1}, {"stride", 1}, {"padding", 0}};

const std::vector<std::string> kTileColumns{"tile_m", "tile_n", "tile_k", "tile_queries",
                                            "tile_keys"};
// They say more of a kernel with tiles.
const std::vector<std::string> kScheduleColumns{"cluster_m", "cluster_n", "a_and_result_in"};

std::vector<std::string> tile_columns_of(const TimedKernel& kernel) {
  std::vector<std::string> columns{kernel.tiles.h, kernel.tiles.w, kernel.tiles.k};
  std::erase(columns, "");
  return columns;
}

std::int64_t size_in(const Node& cell, const std::string& column) {
  return Field(cell, column).integer(column == "padding" ? 0 : 1, limits::kExtent);
}

}  // namespace

std::vector<std::string> KernelRow::headings() {
  std::vector<std::string> all{"kind", "shape", "kernel", "gap", "passes", "copies"};
  const auto add = [&](const auto& names) { all.insert(all.end(), names.begin(), names.end()); };
  add(kTileColumns);
  add(kScheduleColumns);
  for (const TimedKernel& kernel : timed_kernels()) add(kernel.columns);
  for (const auto& [column, others] : kOtherHeadings) {
    all.push_back(column);
    add(others);
  }
  return all;
}

bool KernelRow::has_tiles() const {
  return std::ranges::any_of(kTileColumns, [&](const auto& one) { return find(one).has_value(); });
}

const TimedKernel& KernelRow::kernel() const {
  const std::string name = op();
  std::vector<std::string> known;
  for (const TimedKernel& one : timed_kernels()) {
    if (one.op == name) return one;
    known.push_back(one.op);
  }
  row_.fail("unknown op '{}', and --where can leave its rows out; {}", name,
            suggestion(name, known));
}

Shape KernelRow::sizes() const {
  const std::vector<std::string>& columns = kernel().columns;
  const bool takes_batch = std::ranges::count(columns, "batch") > 0;
  if (!takes_batch && size("batch") > 1)
    find("batch")->fail("{} has no batch; count it in `{}`", op(), columns[0]);
  for (const std::string& column : kTileColumns) {
    if (has(column) && std::ranges::count(tile_columns_of(kernel()), column) == 0)
      row_.fail(
          "`{}` is a tile of another kernel, and this row is {}; give it a `workload` and a "
          "`schedule`",
          column, op());
  }
  for (const std::string& column : kScheduleColumns) {
    if (has(column) && !has_tiles())
      row_.fail("`{}` needs the kernel's tiles too; add them", column);
  }
  if (has("groups") && op() != "grouped_matmul")
    row_.fail("`groups` is not modelled for {}; give the row a `workload`", op());
  Shape all;
  const std::optional<Field> shape = find("shape");
  if (!shape || find(columns.back())) {
    for (const std::string& column : columns) all.push_back(size(column));
    return all;
  }
  std::vector<std::string> parts;
  boost::split(parts, boost::replace_all_copy(shape->text(), "×", "x"), boost::is_any_of("xX"));
  if (parts.size() != columns.size())
    shape->fail("the shape of {} is {}", kernel().op, boost::join(columns, " x "));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Node part = shape->node();
    part.text = boost::trim_copy(parts[i]);
    all.push_back(size_in(part, columns[i]));
  }
  return all;
}

std::int64_t KernelRow::size(const std::string& column) const {
  if (const std::optional<Field> cell = find(column)) return size_in(sheet_.plain(*cell), column);
  if (kDefaultSizes.contains(column)) return kDefaultSizes.at(column);
  if (op() == "decode" && column == "queries") return 1;
  if (kSameSizeAs.contains(column) && (op() != "decode" || column != "keys"))
    return size(kSameSizeAs.at(column));
  row_.fail("the row has no `{}`; {} needs {}{}", column, op(), listed(kernel().columns),
            has_tiles() ? ", and all or none of " + listed(tile_columns_of(kernel())) : "");
}

std::optional<DType> KernelRow::dtype() const {
  const std::optional<Field> cell = find("dtype");
  if (!cell) return std::nullopt;
  return at_place(cell->place(),
                  [&] { return DType::named(boost::erase_first_copy(cell->text(), "torch.")); });
}

std::optional<bool> KernelRow::flag(const std::string& column) const {
  const std::optional<Field> cell = find(column);
  return cell ? std::optional(cell->flag()) : std::nullopt;
}

std::optional<Toolchain> KernelRow::toolchain() const {
  static const std::map<std::string, Toolchain> kNames{{"mosaic_gpu", Toolchain::kMosaicGpu},
                                                       {"mosaic_tpu", Toolchain::kMosaicTpu},
                                                       {"triton", Toolchain::kTriton}};
  const auto found =
      has("kernel") && has_tiles() ? kNames.find(keyword(find("kernel")->text())) : kNames.end();
  return found == kNames.end() ? std::nullopt : std::optional(found->second);
}

bool KernelRow::keeps_left_and_result_on_chip() const {
  static constexpr std::array<std::string_view, 2> kPlaces{"dram", "l1"};
  return has("a_and_result_in") && find("a_and_result_in")->choice(kPlaces) == 1;
}

bool KernelRow::is_taken_as_gated() const {
  return !has("op") && !has("kind") && op_of_columns() == "gated_linear";
}

std::optional<Field> KernelRow::find(const std::string& column) const {
  if (std::optional<Field> cell = row_.find(column)) return cell;
  if (!kOtherHeadings.contains(column)) return std::nullopt;
  for (const std::string& heading : kOtherHeadings.at(column)) {
    if (std::optional<Field> cell = row_.find(heading)) return cell;
  }
  return std::nullopt;
}

// As the row names it, or else as its columns imply.
std::string KernelRow::op() const {
  std::string name = find("op") ? keyword(find("op")->text()) : "";
  if ((name.empty() || name == "attention") && find("kind")) name = keyword(find("kind")->text());
  boost::erase_first(name, "aten::");
  if (kOtherOps.contains(name)) name = kOtherOps.at(name);
  if (name.empty()) name = op_of_columns();
  if (name.empty())
    row_.fail(
        "the row names no kernel; give it m, n and k, or an `op` and its sizes, or a `workload`");
  if (name == "matmul" && find("batch") && (!has_tiles() || size("batch") > 1)) return "bmm";
  if (name != "attention") return name;
  if (find("queries") && size_in(sheet_.plain(*find("queries")), "queries") == 1) return "decode";
  return flag("causal").value_or(false) ? "causal" : "full";
}

std::string KernelRow::op_of_columns() const {
  if (has("head_dim")) return "attention";
  if (has("experts")) return "experts";
  if (has("groups")) return "grouped_matmul";
  if (toolchain() && has("cluster_m") && has("cluster_n")) return "gated_linear";
  if (has("m") || has("n") || has("k") || has_tiles()) return "matmul";
  return has("elements") ? kServedAllReduce : "";
}

}  // namespace tilesim
