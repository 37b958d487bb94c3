#include "sim/ir/workload/ops/catalog.h"

#include <cmath>

#include "sim/base/error.h"
#include "sim/base/limits.h"
#include "sim/base/text.h"

namespace tilesim {
namespace {

const OpCatalog& op_catalog() {
  static const OpCatalog catalog = [] {
    OpCatalog all;
    add_assembly_ops(all);
    add_attention_op(all);
    add_causal_convolution_op(all);
    add_collective_ops(all);
    add_convolution_op(all);
    add_grouped_matmul_op(all);
    add_index_scores_op(all);
    add_lane_map_ops(all);
    add_lookup_ops(all);
    add_mask_op(all);
    add_matmul_ops(all);
    add_pointwise_ops(all);
    add_pooling_ops(all);
    add_quantise_op(all);
    add_reduction_ops(all);
    add_reshape_op(all);
    add_rope_op(all);
    add_routing_ops(all);
    add_scan_ops(all);
    add_selection_ops(all);
    add_top_k_op(all);
    add_transposed_convolution_op(all);
    add_update_slice_op(all);
    add_volume_convolution_op(all);
    return all;
  }();
  return catalog;
}

std::int64_t whole_attribute(const std::string& name, double value) {
  if (std::isnan(value)) refuse("`{}` takes whole numbers, as in [0, 1]", name);
  if (value != std::floor(value) || std::abs(value) > limits::kExtent) {
    refuse("`{}` takes whole numbers up to {}, not {}", name, with_commas(limits::kExtent), value);
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace

void OpArguments::require_inputs(std::size_t least, std::size_t most) const {
  if (inputs.size() >= least && inputs.size() <= most) return;
  const bool too_few = inputs.size() < least;
  const char* bound = too_few ? "at least " : "at most ";
  refuse("it takes {}{}, and has {}", least == most ? "" : bound,
         counted(static_cast<std::int64_t>(too_few ? least : most), "input"), inputs.size());
}

double OpArguments::number(const std::string& name, double otherwise) {
  asked_.insert(name);
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return otherwise;
  if (found->second.size() != 1) refuse("`{}` takes one number, or true or false", name);
  return found->second[0];
}

std::int64_t OpArguments::integer(const std::string& name, std::int64_t otherwise) {
  return whole_attribute(name, number(name, static_cast<double>(otherwise)));
}

std::optional<std::vector<std::int64_t>> OpArguments::integers(const std::string& name) {
  asked_.insert(name);
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return std::nullopt;
  std::vector<std::int64_t> values;
  for (const double value : found->second) values.push_back(whole_attribute(name, value));
  return values;
}

std::vector<std::int64_t> OpArguments::required_integers(const std::string& name,
                                                         std::string_view meaning) {
  std::optional<std::vector<std::int64_t>> values = integers(name);
  if (!values) refuse("it needs `{}`, {}", name, meaning);
  return std::move(*values);
}

void OpArguments::refuse_unused_attributes() const {
  for (const auto& [name, value] : attributes_) {
    if (asked_.contains(name)) continue;
    std::vector<std::string> known(kCommonOpKeys.begin(), kCommonOpKeys.end());
    known.insert(known.end(), asked_.begin(), asked_.end());
    refuse("unknown key '{}'; {}", name, suggestion(name, known));
  }
}

std::vector<std::string> op_types() {
  std::vector<std::string> types;
  for (const auto& [type, make] : op_catalog()) types.push_back(type);
  return types;
}

OperatorPtr make_operator(std::string_view type, const std::vector<Shape>& inputs,
                          const Attributes& attributes, int chips) {
  const auto found = op_catalog().find(type);
  if (found == op_catalog().end())
    refuse("unknown type '{}'; {}", type, suggestion(type, op_types()));
  if (inputs.empty()) refuse("it has no inputs; give it at least one");
  OpArguments arguments(inputs, attributes, chips);
  OperatorPtr made = found->second(arguments);
  arguments.refuse_unused_attributes();
  return made;
}

}  // namespace tilesim
