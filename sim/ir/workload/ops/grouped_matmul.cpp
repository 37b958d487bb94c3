#include <algorithm>
#include <numeric>

#include "sim/base/error.h"
#include "sim/base/text.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/matmul.h"

namespace tilesim {
namespace {

// Consecutive rows form groups, and each group is multiplied by weights of its own. That is a part
// of the dense product of all rows with all weights, [groups, rows, n].
class GroupedMatMul final : public Operator {
 public:
  GroupedMatMul(OperatorPtr dense, const std::vector<std::int64_t>& sizes)
      : Operator({dense->result_shape()[1], dense->result_shape()[2]}), dense_(std::move(dense)) {
    traits_.periods[kRowAxis] = 0;
    traits_.reduction = dense_->reduction();
    std::int64_t end = 0;
    for (std::int32_t group = 0; group < std::ssize(sizes); ++group) {
      if (sizes[group] == 0) continue;
      traits_.row_groups.push_back(static_cast<std::int32_t>(end += sizes[group]));
      weights_.push_back(group);
    }
  }

  std::optional<IndexMap> index_map(int operand) const override {
    IndexMap map = *dense_->index_map(operand);
    if (map[kHeadAxis] != kNoLoop) map[kHeadAxis] = kRowAxis;
    return map;
  }

  // The rows once, and the weights of each run of groups that no empty one interrupts.
  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    const Range groups = groups_in(box);
    for (std::int32_t first = groups.begin, end = first; first < groups.end(); first = end) {
      while (end < groups.end() && weights_[end] - weights_[first] == end - first) ++end;
      Box run = box;
      run[kHeadAxis] = {weights_[first], end - first};
      const auto rows = std::ssize(needs);
      dense_->needs(run, k, needs);
      if (first > groups.begin) needs.erase(needs.begin() + rows);
    }
  }

  // Tiles end where groups do. A strip may span several, which count as equal.
  Work work(const Box& box, Range k) const override {
    Work work = dense_->work(box, k);
    work.products = work.right_operands = groups_in(box).size;
    work.product.m = ceil_div(box.rows(), work.products);
    return work;
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    const RowGroups ends = row_groups();
    const Range groups = groups_in(result.box());
    for (std::int32_t group = groups.begin; group < groups.end(); ++group) {
      Box rows = result.box();
      rows[kRowAxis] = Range::between(group == 0 ? 0 : ends[group - 1], ends[group]);
      rows = rows.intersection(result.box());
      Box of_dense = rows;
      of_dense[kHeadAxis].begin = weights_[group];
      Block part(of_dense);
      dense_->evaluate(k, operands, part);
      auto value = part.values().begin();
      rows.for_each_index([&](const Index& index) { result[index] = *value++; });
    }
  }

 private:
  // Among those that have rows. Padding past the last row belongs to the last.
  Range groups_in(const Box& box) const {
    const RowGroups ends = row_groups();
    const auto group_of = [&](std::int32_t row) {
      return std::upper_bound(ends.begin(), ends.end() - 1, row) - ends.begin();
    };
    return Range::between(group_of(box[kRowAxis].begin), group_of(box[kRowAxis].end() - 1) + 1);
  }

  OperatorPtr dense_;
  std::vector<std::int32_t> weights_;  // of each group that has rows, its index among all
};

std::vector<std::int64_t> read_group_sizes(OpArguments& arguments, std::int64_t rows,
                                           std::int64_t groups) {
  constexpr std::int64_t kMostGroups = 1 << 16;
  if (groups > kMostGroups)
    refuse("it has {} groups, and the limit is {}", with_commas(groups), with_commas(kMostGroups));
  std::optional<std::vector<std::int64_t>> sizes = arguments.integers("groups");
  if (!sizes) {
    sizes.emplace();
    for (std::int64_t group = 0; group < groups; ++group)
      sizes->push_back(ceil_div(rows * (group + 1), groups) - ceil_div(rows * group, groups));
  }
  if (std::ssize(*sizes) != groups) {
    refuse("`groups` has {}, but the weights have {}; list the rows of each, or leave it out",
           counted(std::ssize(*sizes), "number"), counted(groups, "group"));
  }
  if (std::ranges::min(*sizes) < 0)
    refuse("`groups` counts rows, and has {}; give 0 or more", std::ranges::min(*sizes));
  if (const std::int64_t sum = std::reduce(sizes->begin(), sizes->end()); sum != rows) {
    refuse("`groups` adds up to {}, but there are {}; put each row in one group", with_commas(sum),
           counted(rows, "row"));
  }
  return std::move(*sizes);
}

OperatorPtr make_grouped_matmul(OpArguments& arguments) {
  arguments.require_inputs(2, 3);
  const Shape& rows = arguments.inputs[0];
  const Shape& weights = arguments.inputs[1];
  if (rows.size() != 2 || weights.size() != 3) {
    refuse("cannot multiply {} by {}: they must be [rows, k] and [groups, k, n]; reshape them",
           shape_text(rows), shape_text(weights));
  }
  MatMulOptions options{.transpose_b = arguments.flag("transpose_b"), .is_tensor = false};
  if (arguments.inputs.size() > 2) options.bias = arguments.inputs[2];
  return std::make_shared<GroupedMatMul>(matmul_rule(rows, weights, options),
                                         read_group_sizes(arguments, rows[0], weights[0]));
}

}  // namespace

void add_grouped_matmul_op(OpCatalog& catalog) { catalog["grouped_matmul"] = make_grouped_matmul; }

}  // namespace tilesim
