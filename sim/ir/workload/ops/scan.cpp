#include <cmath>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"
#include "sim/ir/workload/ops/matmul.h"

// Linear attention and state-space layers. Each head has a state S of [key size, value size], and
// each token does S = a S + k u and y = q S, where a is the logistic function of its gate. In
// Mamba-2 u is the token's value v. Under the delta rule it is v - k (a S).
namespace tilesim {
namespace {

double decay_of(double gate) { return 1 / (1 + std::exp(-gate)); }

Index moved_to(Index index, std::int64_t row, std::int64_t column) {
  index[kRowAxis] = static_cast<std::int32_t>(row);
  index[kColumnAxis] = static_cast<std::int32_t>(column);
  return index;
}

struct ScanSizes {
  std::int64_t tokens = 1;
  std::int64_t key_size = 1;
  std::int64_t value_size = 1;
  std::int32_t group = 1;  // heads that share their queries and keys
  std::int64_t chunk = 1;

  std::int64_t chunks() const { return ceil_div(tokens, chunk); }
};

// The operands of each are the keys, the values and the gates, and for some the queries and states.
class ScanOperator : public Operator {
 protected:
  static constexpr int kKeys = 0, kValues = 1, kGates = 2, kQueries = 3, kStates = 4;

  ScanOperator(const Shape& values, std::int64_t rows, const ScanSizes& sizes)
      : Operator({values[0], values[1], rows, values[3]}), sizes_(sizes) {}

  // Of some rows of an operand, for the heads and the columns of `box`.
  Need need_of(int operand, Box box, Range rows) const {
    box[kRowAxis] = rows;
    if (operand == kValues || operand == kStates)
      return {operand, box, Follows::kNeither, Follows::kColumns};
    box[kColumnAxis] = Range::between(0, operand == kGates ? 1 : sizes_.key_size);
    const Range heads = box[kHeadAxis];
    if (operand != kGates)
      box[kHeadAxis] =
          Range::between(heads.begin / sizes_.group, ceil_div(heads.end(), sizes_.group));
    return {operand, box};
  }

  void need_tokens(const Box& box, Range tokens, std::vector<Need>& needs) const {
    for (const int operand : {kKeys, kValues, kGates})
      needs.push_back(need_of(operand, box, tokens));
  }

  Range tokens_of_chunks(Range chunks) const {
    return Range::between(chunks.begin * sizes_.chunk,
                          std::min(chunks.end() * sizes_.chunk, sizes_.tokens));
  }

  static Range chunks_of(const Box& box, std::int64_t rows_each) {
    return Range::between(box[kRowAxis].begin / rows_each,
                          ceil_div(box[kRowAxis].end(), rows_each));
  }

  // Carries the column of the state that `index` lies in past one token. Returns that token's u.
  double advance(std::vector<double>& state, const Operands& operands, const Index& index,
                 std::int64_t token, bool is_delta) const {
    const double decay = decay_of(operands.at(kGates, moved_to(index, token, 0)));
    for (double& element : state) element *= decay;
    double update = operands.at(kValues, moved_to(index, token, index[kColumnAxis]));
    if (is_delta) update -= read_out(state, operands, kKeys, index, token);
    for (std::int64_t row = 0; row < sizes_.key_size; ++row)
      state[row] += update * operands.at(kKeys, of_group(index, token, row));
    return update;
  }

  // The column of the state, times a token's key or query.
  double read_out(const std::vector<double>& state, const Operands& operands, int operand,
                  const Index& index, std::int64_t token) const {
    double sum = 0;
    for (std::int64_t row = 0; row < sizes_.key_size; ++row)
      sum += state[row] * operands.at(operand, of_group(index, token, row));
    return sum;
  }

  std::vector<double> stored_state(const Operands& operands, const Index& index,
                                   std::int64_t chunk) const {
    std::vector<double> state(sizes_.key_size);
    for (std::int64_t row = 0; row < sizes_.key_size; ++row)
      state[row] =
          operands.at(kStates, moved_to(index, chunk * sizes_.key_size + row, index[kColumnAxis]));
    return state;
  }

  ScanSizes sizes_;

 private:
  Index of_group(Index index, std::int64_t token, std::int64_t column) const {
    index[kHeadAxis] /= sizes_.group;
    return moved_to(index, token, column);
  }
};

// One token, on the vector unit. The result is the new state, with y as one more row.
class ScanStep final : public ScanOperator {
 public:
  ScanStep(const Shape& values, const ScanSizes& sizes, bool is_delta)
      : ScanOperator(values, sizes.key_size + 1, sizes), is_delta_(is_delta) {}

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    need_tokens(box, {}, needs);
    needs.push_back(need_of(kQueries, box, {}));
    needs.push_back(need_of(kStates, box, Range::between(0, sizes_.key_size)));
  }

  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = box.planes() * sizes_.key_size * box.columns() * (is_delta_ ? 4 : 3)};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      std::vector<double> state = stored_state(operands, index, 0);
      advance(state, operands, index, 0, is_delta_);
      result[index] = index[kRowAxis] < sizes_.key_size
                          ? state[index[kRowAxis]]
                          : read_out(state, operands, kQueries, index, 0);
    });
  }

 private:
  bool is_delta_;
};

// The three kernels that work on each chunk by itself, as products.
class ChunkProduct final : public ScanOperator {
 public:
  enum class Makes : std::uint8_t {
    kUpdates,  // each token's u under the delta rule, from an empty state at its chunk's start
    kStates,   // what each chunk adds to the state
    kOutputs,  // each token's y, from the state at its chunk's start
  };

  ChunkProduct(const Shape& values, const ScanSizes& sizes, Makes makes)
      : ScanOperator(values,
                     makes == Makes::kStates ? sizes.chunks() * sizes.key_size : sizes.tokens,
                     sizes),
        makes_(makes),
        rows_each_(makes == Makes::kStates ? sizes.key_size : sizes.chunk) {
    traits_.reduction = 1;  // its products have several depths, so `k` cuts none
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    const Range chunks = chunks_of(box, rows_each_);
    need_tokens(box, tokens_of_chunks(chunks), needs);
    if (makes_ != Makes::kOutputs) return;
    needs.push_back(need_of(kQueries, box, box[kRowAxis]));
    needs.push_back(
        need_of(kStates, box,
                Range::between(chunks.begin * sizes_.key_size, chunks.end() * sizes_.key_size)));
  }

  // The products count as one of their summed depth. A narrow tile makes the chunk's scores again.
  Work work(const Box& box, Range /*k*/) const override {
    const std::int64_t products = box.planes() * chunks_of(box, rows_each_).size;
    const std::int64_t rows = std::min(box.rows(), rows_each_);
    const std::int64_t decays = products * sizes_.chunk * (makes_ == Makes::kStates ? 1 : rows);
    return {.product = {rows, box.columns(), depth_for(box.columns())},
            .products = products,
            .macs = box.elements().count() * depth_for(sizes_.value_size),
            .vector_ops = 2 * decays + box.elements().count(),
            .exponentials = decays};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      const std::int64_t row = index[kRowAxis], chunk = row / rows_each_;
      const Range tokens = tokens_of_chunks(Range::between(chunk, chunk + 1));
      std::vector<double> state = makes_ == Makes::kOutputs ? stored_state(operands, index, chunk)
                                                            : std::vector<double>(sizes_.key_size);
      const std::int64_t end = makes_ == Makes::kStates ? tokens.end() : row + 1;
      for (std::int64_t token = tokens.begin; token < end; ++token)
        result[index] = advance(state, operands, index, token, makes_ == Makes::kUpdates);
      if (makes_ == Makes::kStates) result[index] = state[row % rows_each_];
      if (makes_ == Makes::kOutputs)
        result[index] = read_out(state, operands, kQueries, index, row);
    });
  }

 private:
  // Outputs take the scores q k, their product with u, and q S. Updates take k k, the solution of
  // that triangle for both v and k, and the product of the second with S.
  std::int64_t depth_for(std::int64_t columns) const {
    if (makes_ == Makes::kStates) return sizes_.chunk;
    const std::int64_t scores =
        (makes_ == Makes::kUpdates ? 2 : 1) * sizes_.chunk * sizes_.key_size;
    return ceil_div(scores, columns) + sizes_.chunk + sizes_.key_size;
  }

  Makes makes_;
  std::int64_t rows_each_;  // of the result, for a chunk
};

// Row 0 is the third operand, and row i + 1 is row i, decayed by gate i, plus row i of the first.
class LinearScan final : public Operator {
 public:
  explicit LinearScan(const Shape& result)
      : Operator(result), terms_(result[result.size() - 2] - 1) {}

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    Box part = box;
    part[kRowAxis] = {};
    needs.push_back({2, part, Follows::kNeither, Follows::kColumns});
    part[kRowAxis] = Range::between(0, terms_);
    needs.push_back({0, part, Follows::kNeither, Follows::kColumns});
    part[kColumnAxis] = {};
    needs.push_back({1, part});
  }

  Work work(const Box& box, Range /*k*/) const override {
    return {.vector_ops = box.planes() * terms_ * box.columns()};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    result.box().for_each_index([&](const Index& index) {
      double sum = operands.at(2, moved_to(index, 0, index[kColumnAxis]));
      for (std::int64_t row = 0; row < index[kRowAxis]; ++row) {
        sum = sum * decay_of(operands.at(1, moved_to(index, row, 0))) +
              operands.at(0, moved_to(index, row, index[kColumnAxis]));
      }
      result[index] = sum;
    });
  }

 private:
  std::int64_t terms_;
};

ScanSizes read_scan_sizes(OpArguments& arguments, std::size_t operands, bool is_chunked) {
  constexpr std::int64_t kLargestSide = 1 << 12;  // which keeps any count of work within 64 bits
  arguments.require_inputs(operands, operands);
  const std::vector<Shape>& inputs = arguments.inputs;
  const Shape& keys = inputs[0];
  const Shape& values = inputs[1];
  if (keys.size() != 4 || values.size() != 4 || keys[0] != values[0] || keys[2] != values[2] ||
      values[1] % keys[1] != 0 || inputs[2] != Shape{values[0], values[1], values[2], 1} ||
      (operands > 3 && inputs[3] != keys)) {
    refuse(
        "the keys and any queries must be [batch, key heads, tokens, key size], the values [batch, "
        "heads, tokens, value size] and the gates [batch, heads, tokens, 1], where the key heads "
        "divide the heads");
  }
  const ScanSizes sizes{keys[2], keys[3], values[3], static_cast<std::int32_t>(values[1] / keys[1]),
                        is_chunked ? std::min(arguments.integer("chunk", 64), keys[2]) : 1};
  if (sizes.chunk < 1 || sizes.chunk > kLargestSide / 16 || sizes.key_size > kLargestSide)
    refuse("`chunk` must be from 1 to {}, and the key size at most {}", kLargestSide / 16,
           kLargestSide);
  if (!is_chunked && sizes.tokens > 1) refuse("it takes one token, and has {}", sizes.tokens);
  if (const Shape states{values[0], values[1], sizes.chunks() * sizes.key_size, sizes.value_size};
      operands > 3 && inputs[4] != states)
    refuse("the states are {}, but must be {}", shape_text(inputs[4]), shape_text(states));
  return sizes;
}

OperatorPtr make_linear_scan(OpArguments& arguments) {
  arguments.require_inputs(3, 3);
  const Shape& terms = arguments.inputs[0];
  const auto resized = [&](std::size_t from_end, std::int64_t size) {
    Shape shape = terms;
    shape[shape.size() - from_end] = size;
    return shape;
  };
  if (terms.size() < 2 || arguments.inputs[1] != resized(1, 1) ||
      arguments.inputs[2] != resized(2, 1))
    refuse("its inputs must be [..., rows, columns], [..., rows, 1] and [..., 1, columns]");
  return std::make_shared<LinearScan>(resized(2, terms[terms.size() - 2] + 1));
}

}  // namespace

void add_scan_ops(OpCatalog& catalog) {
  using Makes = ChunkProduct::Makes;
  for (const auto& [type, made] :
       {std::pair("chunk_updates", Makes::kUpdates), std::pair("chunk_states", Makes::kStates),
        std::pair("chunk_outputs", Makes::kOutputs)}) {
    catalog[type] = [makes = made](OpArguments& arguments) {
      const ScanSizes sizes = read_scan_sizes(arguments, makes == Makes::kOutputs ? 5 : 3, true);
      return std::make_shared<ChunkProduct>(arguments.inputs[1], sizes, makes);
    };
  }
  catalog["scan_step"] = [](OpArguments& arguments) {
    const ScanSizes sizes = read_scan_sizes(arguments, 5, false);
    return std::make_shared<ScanStep>(arguments.inputs[1], sizes, arguments.flag("delta"));
  };
  catalog["linear_scan"] = make_linear_scan;
}

}  // namespace tilesim
