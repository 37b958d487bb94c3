#include "sim/ir/workload/ops/attention.h"

#include <cmath>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/softmax_product.h"
#include "sim/ir/workload/ops/wrapped_operator.h"

namespace tilesim {
namespace {

// A soft cap takes a tanh of each score, which costs as an exponential does.
void add_cap(Work& work, std::int64_t scores) {
  work.vector_ops += scores;
  work.exponentials += scores;
}

// The products of queries and keys, of which only those that the mask shows are useful.
class MaskedScores final : public WrappedOperator {
 public:
  MaskedScores(OperatorPtr product, const AttentionMask& mask, bool is_capped)
      : WrappedOperator(std::move(product)), mask_(mask), is_capped_(is_capped) {}

  Work work(const Box& box, Range k) const override {
    Work work = inner_->work(box, k);
    work.macs = box.planes() * mask_.pairs(box[kRowAxis], box[kColumnAxis]) * k.size;
    if (is_capped_ && k.end() >= reduction()) add_cap(work, box.elements().count());
    return work;
  }

 private:
  AttentionMask mask_;
  bool is_capped_;
};

// A product with the first columns of its right operand, which asks for whole rows of that. Where
// those rows are also the keys, they are then loaded once.
class MixOfWholeRows final : public WrappedOperator {
 public:
  MixOfWholeRows(OperatorPtr product, std::int64_t columns)
      : WrappedOperator(std::move(product)), columns_(Range::between(0, columns)) {}

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    inner_->needs(box, k, needs);
    needs.back().box[kColumnAxis] = columns_;
    needs.back().columns = Follows::kNeither;
  }
  std::optional<IndexMap> index_map(int operand) const override {
    IndexMap map = *inner_->index_map(operand);
    if (operand == 1) map[kColumnAxis] = kNoLoop;
    return map;
  }

 private:
  Range columns_;
};

// softmax(scale * q x transposed k + bias) x v. Its own methods are the plain definition; a kernel
// runs its two stages.
class Attention final : public Operator {
 public:
  Attention(OperatorPtr scores, OperatorPtr mix, const AttentionMask& mask, bool has_bias,
            bool is_capped)
      : Operator(mix->result_shape()),
        scores_(std::move(scores)),
        mix_(std::move(mix)),
        mask_(mask),
        has_bias_(has_bias),
        is_capped_(is_capped) {
    traits_.kind = OpKind::kAttention;
    traits_.reduction = mix_->reduction();
    if (has_bias_) traits_.masked_operand = 3;
  }

  ReductionSpan span(const Box& box) const override {
    return mask_.span(box[kRowAxis], reduction());
  }

  std::vector<Stage> stages() const override {
    const Stage scores{std::make_shared<MaskedScores>(scores_, mask_, is_capped_),
                       has_bias_ ? std::vector{0, 1, 3} : std::vector{0, 1}};
    return {
        scores,
        {softmax_product(mix_, whole_box(scores_->result_shape()), mask_), {has_bias_ ? 4 : 3, 2}}};
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    std::vector<Need> mixed;
    mix_->needs(box, span(box).live, mixed);
    scores_->needs(mixed[0].box, scores_->whole_reduction(), needs);
    if (has_bias_) needs.back().operand = 3;
    needs.push_back({2, mixed[1].box});
  }

  Work work(const Box& box, Range k) const override {
    Work work = mix_->work(box, k);
    const std::int64_t pairs = box.planes() * mask_.pairs(box[kRowAxis], k);
    work.macs = pairs * (scores_->reduction() + box.columns());
    work.vector_ops = 3 * pairs;
    work.exponentials = pairs;
    work.reductions = 2 * pairs;
    if (is_capped_) add_cap(work, pairs);
    return work;
  }

  // A row at a time, so that the scores stay small.
  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    Box rows = result.box();
    rows[kColumnAxis].size = 1;
    rows.for_each_index([&](const Index& start) {
      Box row = box_at(start);
      row[kColumnAxis] = result.box()[kColumnAxis];
      const Block mixed = evaluate_row(row, operands);
      row.for_each_index([&](const Index& index) { result[index] = mixed.at(index); });
    });
  }

 private:
  Block evaluate_row(const Box& row, const Operands& operands) const {
    const Range keys = span(row).live;
    std::vector<Need> parts;
    needs(row, keys, parts);
    std::vector<Block> blocks;
    blocks.reserve(parts.size());
    Operands of_scores;
    for (const Need& part : parts) {
      const Block& block = blocks.emplace_back(operands.crop(part.operand, part.box));
      if (part.operand != 2) of_scores.add(std::min(part.operand, 2), block);
    }
    Box lane = broadcast_box(row, whole_box(scores_->result_shape()));
    lane[kColumnAxis] = keys;
    Block weights(lane);
    scores_->evaluate(scores_->whole_reduction(), of_scores, weights);
    const double largest = std::ranges::max(weights.values());
    double sum = 0;
    for (double& weight : weights.values()) sum += weight = std::exp(weight - largest);
    for (double& weight : weights.values()) weight /= sum;

    Operands of_mix;
    of_mix.add(0, weights);
    of_mix.add(1, blocks.back());
    Block mixed(row);
    mix_->evaluate(keys, of_mix, mixed);
    return mixed;
  }

  OperatorPtr scores_;
  OperatorPtr mix_;
  AttentionMask mask_;
  bool has_bias_;
  bool is_capped_;
};

// The last query stands at the last key.
AttentionMask read_mask(OpArguments& arguments, std::int64_t queries, std::int64_t keys) {
  AttentionMask mask;
  const std::int64_t own_key = keys - queries;
  const std::int64_t window = arguments.integer("window", 0);
  if (window < 0)
    refuse("`window` is {}, but counts keys; give 1 or more, or leave it out", window);
  if (window > 0) mask = {own_key - window + 1, own_key + window};
  if (arguments.flag("causal")) mask.end = own_key + 1;
  mask.chunk = arguments.integer("chunk", 0);
  if (mask.chunk < 0 || (mask.chunk > 0 && (window > 0 || !arguments.flag("causal"))))
    refuse("`chunk` counts keys, and goes with `causal: true` and no `window`");
  if (mask.hides_any() && queries > keys) {
    refuse(
        "it has {} queries and {} keys, so the mask would leave a query no key; give it at "
        "least as many keys as queries",
        queries, keys);
  }
  return mask;
}

OperatorPtr make_attention(OpArguments& arguments) {
  arguments.require_inputs(3, 4);
  const Shape& q = arguments.inputs[0];
  const Shape& k = arguments.inputs[1];
  const Shape& v = arguments.inputs[2];
  const auto misfit = [&](std::string_view reason) {
    refuse("the queries {}, keys {} and values {} don't fit: {}", shape_text(q), shape_text(k),
           shape_text(v), reason);
  };
  if (q.size() < 2 || k.size() != q.size() || v.size() != q.size())
    misfit("each must be [batch, heads, tokens, head size], or all lack the same leading axes");
  if (q.back() != k.back()) misfit("queries and keys must have the same head size");
  if (!std::equal(k.begin(), k.end() - 1, v.begin()))
    misfit("keys and values may differ only in their head size");
  const Box queries = whole_box(q);
  const Box keys = whole_box(k);
  if (queries[kHeadAxis].size % keys[kHeadAxis].size != 0)
    misfit("the keys' heads must divide the queries' heads");
  for (int axis = 0; axis < kHeadAxis; ++axis) {
    if (keys[axis].size != 1 && keys[axis] != queries[axis]) misfit("their batches must be equal");
  }
  const double pairs = static_cast<double>(queries.planes() * queries.rows()) * keys.rows();
  if (pairs * static_cast<double>(q.back() + v.back()) > limits::kCount)
    misfit("their multiply-adds pass the limit");

  MatMulOptions options{
      .transpose_b = true,
      .alpha = arguments.number("scale", 1 / std::sqrt(static_cast<double>(q.back())))};
  if (arguments.inputs.size() > 3) options.bias = arguments.inputs[3];
  const std::int64_t value_size = arguments.integer("value_size", v.back());
  if (value_size < 1 || value_size > v.back())
    misfit("`value_size` must be from 1 to the values' head size");
  const AttentionMask mask = read_mask(arguments, queries.rows(), keys.rows());
  return attention_rule(q, k, v, options, mask, arguments.flag("softcap"), value_size);
}

}  // namespace

OperatorPtr attention_rule(const Shape& q, const Shape& k, const Shape& v, MatMulOptions scores,
                           const AttentionMask& mask, bool is_capped, std::int64_t value_size) {
  scores.heads_in_group = whole_box(q)[kHeadAxis].size / whole_box(k)[kHeadAxis].size;
  scores.is_tensor = false;
  const OperatorPtr product = matmul_rule(q, k, scores);
  Shape values = v;
  values.back() = value_size;
  OperatorPtr mix =
      matmul_rule(product->result_shape(), values, {.heads_in_group = scores.heads_in_group});
  if (values != v) mix = std::make_shared<MixOfWholeRows>(mix, v.back());
  return std::make_shared<Attention>(product, mix, mask, scores.bias.has_value(), is_capped);
}

void add_attention_op(OpCatalog& catalog) { catalog["attention"] = make_attention; }

}  // namespace tilesim
