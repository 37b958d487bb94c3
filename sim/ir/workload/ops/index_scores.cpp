#include <cmath>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/attention_mask.h"
#include "sim/ir/workload/ops/catalog.h"

namespace tilesim {
namespace {

// How sparse attention's indexer rates each block of earlier keys for a query: by its best key,
// whose score is the sum over the heads of relu(query x key).
class IndexScores final : public Operator {
 public:
  IndexScores(const Shape& result, const Shape& queries, const Shape& keys, std::int64_t block)
      : Operator(result), queries_(whole_box(queries)), keys_(whole_box(keys)), block_(block) {
    traits_.reduction = 1;  // a head's product passes a ReLU, so `k` cannot cut it
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    Box queries = box;
    queries[kColumnAxis] = queries_[kColumnAxis];
    needs.push_back({0, queries, Follows::kRows});
    needs.push_back({1, keys_of(box)});
  }

  // Only a block that is wholly in the future is skipped.
  Work work(const Box& box, Range /*k*/) const override {
    const Range keys = keys_of(box)[kRowAxis];
    const AttentionMask causal{.end = keys_.rows() - queries_.rows() + 1};
    const std::int64_t pairs = box.planes() * causal.pairs(box[kRowAxis], keys);
    const std::int64_t heads = queries_.columns() / keys_.columns();
    if (pairs == 0) return {.vector_ops = box.elements().count()};
    return {.product = {box.rows() * heads, keys.size, keys_.columns()},
            .products = box.planes(),
            .macs = pairs * queries_.columns(),
            .vector_ops = 2 * pairs * heads};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      Box keys = keys_of(box_at(index));
      keys[kColumnAxis].size = 1;
      keys.for_each_index([&](const Index& key) {
        if (key[kRowAxis] > index[kRowAxis] + keys_.rows() - queries_.rows()) return;
        const double value = score(index, key, operands);
        if (value > result[index] || std::isnan(value)) result[index] = value;
      });
    });
  }

 private:
  Box keys_of(const Box& box) const {
    Box keys = broadcast_box(box, keys_);
    keys[kRowAxis] = Range::between(box[kColumnAxis].begin * block_,
                                    std::min(box[kColumnAxis].end() * block_, keys_.rows()));
    keys[kColumnAxis] = keys_[kColumnAxis];
    return keys;
  }

  double score(Index query, Index key, const Operands& operands) const {
    double sum = 0;
    for (query[kColumnAxis] = 0; query[kColumnAxis] < queries_.columns();) {
      double product = 0;
      for (key[kColumnAxis] = 0; key[kColumnAxis] < keys_.columns();
           ++key[kColumnAxis], ++query[kColumnAxis])
        product += operands.at(0, query) * operands.at(1, key);
      sum += std::max(product, 0.0);
    }
    return sum;
  }

  Box queries_;
  Box keys_;
  std::int64_t block_;
};

OperatorPtr make_index_scores(OpArguments& arguments) {
  arguments.require_inputs(2, 2);
  const Shape& queries = arguments.inputs[0];
  const Shape& keys = arguments.inputs[1];
  const std::int64_t block = arguments.integer("block", 1);
  if (queries.size() != 4 || keys.size() != 4 || keys[0] != queries[0] || keys[1] != 1 ||
      keys[2] < queries[2] || queries[3] % keys[3] != 0 || block < 1) {
    refuse(
        "the queries {} and keys {} must be [batch, groups, tokens, heads x size] and [batch, 1, "
        "positions, size], with no more tokens than positions, and `block` at least 1",
        shape_text(queries), shape_text(keys));
  }
  if (static_cast<double>(whole_box(queries).elements().count()) * static_cast<double>(keys[2]) >
      limits::kCount)
    refuse("its multiply-adds pass the limit");
  return std::make_shared<IndexScores>(
      Shape{queries[0], queries[1], queries[2], ceil_div(keys[2], block)}, queries, keys, block);
}

}  // namespace

void add_index_scores_op(OpCatalog& catalog) { catalog["index_scores"] = make_index_scores; }

}  // namespace tilesim
