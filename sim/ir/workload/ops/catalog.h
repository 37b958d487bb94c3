#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/ir/workload/operator.h"
#include "sim/ir/workload/ops/indexing.h"
#include "sim/ir/workload/spec.h"

namespace tilesim {

// What an op is made from. It notes which attributes were asked for, so that others are refused.
class OpArguments {
 public:
  OpArguments(const std::vector<Shape>& shapes, const Attributes& attributes, int chip_count = 1)
      : inputs(shapes), chips(chip_count), attributes_(attributes) {}

  const std::vector<Shape>& inputs;
  const int chips;

  void require_inputs(std::size_t least, std::size_t most) const;
  double number(const std::string& name, double otherwise);
  std::int64_t integer(const std::string& name, std::int64_t otherwise);
  bool flag(const std::string& name, bool otherwise = false) {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  std::optional<std::vector<std::int64_t>> integers(const std::string& name);
  std::vector<std::int64_t> required_integers(const std::string& name, std::string_view meaning);

  void refuse_unused_attributes() const;

 private:
  const Attributes& attributes_;
  std::set<std::string> asked_;
};

using OpCatalog = std::map<std::string, std::function<OperatorPtr(OpArguments&)>, std::less<>>;

// Each file of this folder adds its ops.
void add_assembly_ops(OpCatalog& catalog);
void add_attention_op(OpCatalog& catalog);
void add_causal_convolution_op(OpCatalog& catalog);
void add_collective_ops(OpCatalog& catalog);
void add_convolution_op(OpCatalog& catalog);
void add_grouped_matmul_op(OpCatalog& catalog);
void add_index_scores_op(OpCatalog& catalog);
void add_lane_map_ops(OpCatalog& catalog);
void add_lookup_ops(OpCatalog& catalog);
void add_mask_op(OpCatalog& catalog);
void add_matmul_ops(OpCatalog& catalog);
void add_pointwise_ops(OpCatalog& catalog);
void add_pooling_ops(OpCatalog& catalog);
void add_quantise_op(OpCatalog& catalog);
void add_reduction_ops(OpCatalog& catalog);
void add_reshape_op(OpCatalog& catalog);
void add_rope_op(OpCatalog& catalog);
void add_routing_ops(OpCatalog& catalog);
void add_scan_ops(OpCatalog& catalog);
void add_selection_ops(OpCatalog& catalog);
void add_top_k_op(OpCatalog& catalog);
void add_transposed_convolution_op(OpCatalog& catalog);
void add_update_slice_op(OpCatalog& catalog);
void add_volume_convolution_op(OpCatalog& catalog);

std::vector<std::string> op_types();

// Refuses an unknown type or attribute, and shapes that don't fit.
OperatorPtr make_operator(std::string_view type, const std::vector<Shape>& inputs,
                          const Attributes& attributes, int chips = 1);

}  // namespace tilesim
