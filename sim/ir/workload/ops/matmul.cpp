#include "sim/ir/workload/ops/matmul.h"

#include <Eigen/Core>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"

namespace tilesim {
namespace {

struct Factor {
  Box whole;
  int reduced_axis;
  int kept_axis;
  std::int32_t group;  // so many of the result's heads share one of its own

  Factor(const Shape& shape, bool reduces_columns, std::int64_t heads_in_group = 1)
      : whole(whole_box(shape)),
        reduced_axis(reduces_columns ? kColumnAxis : kRowAxis),
        kept_axis(reduces_columns ? kRowAxis : kColumnAxis),
        group(static_cast<std::int32_t>(heads_in_group)) {}

  std::int64_t reduced() const { return whole[reduced_axis].size; }
  std::int64_t kept() const { return whole[kept_axis].size; }

  // In place, in a box of single indices: this is the hottest code of the search and the
  // simulation.
  void take_leading_axes(Box& part, const Box& result) const {
    for (int axis = 0; axis < kRowAxis; ++axis) {
      if (whole[axis].size > 1) part[axis] = result[axis];
    }
    if (group == 1) return;
    const Range heads = part[kHeadAxis];
    part[kHeadAxis] = Range::between(heads.begin / group, ceil_div(heads.end(), group));
  }

  Box part(const Box& result, Range kept_range, Range k) const {
    Box box;
    take_leading_axes(box, result);
    box[kept_axis] = kept_range;
    box[reduced_axis] = k;
    return box;
  }

  void describe(Need& need, const Box& box, Follows follows, Range k) const {
    take_leading_axes(need.box, box);
    need.box[kept_axis] = box[follows == Follows::kRows ? kRowAxis : kColumnAxis];
    need.box[reduced_axis] = k;
    (kept_axis == kRowAxis ? need.rows : need.columns) = follows;
  }

  IndexMap index_map(int result_axis) const {
    IndexMap map = broadcast_map(whole);
    map[kept_axis] = result_axis;
    map[reduced_axis] = kReductionLoop;
    return map;
  }
};

// alpha * left x right + beta * bias, with leading axes broadcast.
class MatMul final : public Operator {
 public:
  MatMul(Shape result, const Factor& left, const Factor& right, const MatMulOptions& options)
      : Operator(std::move(result), options.is_tensor),
        left_(left),
        right_(right),
        alpha_(options.alpha),
        beta_(options.beta) {
    traits_.reduction = left_.reduced();
    traits_.periods[kHeadAxis] = right_.group;
    if (!options.bias) return;
    if (broadcast(result_shape(), *options.bias) != result_shape()) {
      refuse("the bias {} does not fit the product {}", shape_text(*options.bias),
             shape_text(result_shape()));
    }
    bias_ = whole_box(*options.bias);
  }

  std::optional<IndexMap> index_map(int operand) const override {
    if (operand == 2) return broadcast_map(*bias_);
    return operand == 0 ? left_.index_map(kRowAxis) : right_.index_map(kColumnAxis);
  }

  void needs(const Box& box, Range k, std::vector<Need>& needs) const override {
    left_.describe(needs.emplace_back(), box, Follows::kRows, k);
    right_.describe(needs.emplace_back(), box, Follows::kColumns, k);
    needs.back().operand = 1;
    if (adds_bias(k)) needs.push_back({2, broadcast_box(box, *bias_)});
  }

  Work work(const Box& box, Range k) const override {
    const std::int64_t planes = box.planes();
    const std::int64_t elements = planes * box.rows() * box.columns();
    return {.product = {box.rows(), box.columns(), k.size},
            .products = planes,
            .macs = elements * k.size,
            .vector_ops = adds_bias(k) ? elements : 0,
            .right_operands = planes == 1 ? 1 : right_.part(box, {}, {}).planes()};
  }

  void evaluate(Range k, const Operands& operands, Block& result) const override {
    const Box& box = result.box();
    Box corners = box;
    corners[kRowAxis].size = corners[kColumnAxis].size = 1;
    corners.for_each_index([&](const Index& corner) {
      Box plane;
      for (int axis = 0; axis < kRowAxis; ++axis) plane[axis].begin = corner[axis];
      const Matrix left = matrix_of(operands.crop(0, left_.part(plane, box[kRowAxis], k)),
                                    left_.kept_axis != kRowAxis);
      const Matrix right = matrix_of(operands.crop(1, right_.part(plane, box[kColumnAxis], k)),
                                     right_.kept_axis == kRowAxis);
      Eigen::Map<Matrix>(&result[corner], box.rows(), box.columns()).noalias() +=
          alpha_ * left * right;
    });
    if (!adds_bias(k)) return;
    box.for_each_index([&](const Index& index) {
      result[index] += beta_ * operands.at(2, broadcast_index(index, *bias_));
    });
  }

 private:
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  static Matrix matrix_of(const Block& plane, bool transposed) {
    const Eigen::Map<const Matrix> matrix(plane.values().data(), plane.box().rows(),
                                          plane.box().columns());
    return transposed ? Matrix(matrix.transpose()) : Matrix(matrix);
  }

  bool adds_bias(Range k) const { return bias_ && k.end() == reduction(); }

  Factor left_;
  Factor right_;
  double alpha_;
  double beta_;
  std::optional<Box> bias_;
};

OperatorPtr make_matmul(OpArguments& arguments, std::size_t most_inputs) {
  arguments.require_inputs(2, most_inputs);
  MatMulOptions options{arguments.flag("transpose_a"), arguments.flag("transpose_b"),
                        arguments.number("alpha", 1), arguments.number("beta", 1)};
  if (arguments.inputs.size() > 2) options.bias = arguments.inputs[2];
  return matmul_rule(arguments.inputs[0], arguments.inputs[1], options);
}

}  // namespace

OperatorPtr matmul_rule(const Shape& a, const Shape& b, const MatMulOptions& options) {
  const auto misfit = [&](const std::string& reason) {
    refuse("cannot multiply {} by {}: {}", shape_text(a), shape_text(b), reason);
  };
  if (a.size() < 2 || b.size() < 2)
    misfit("both need rows and columns; write a vector as [1, n] or [n, 1]");
  const Factor left(a, !options.transpose_a);
  const Factor right(b, options.transpose_b, options.heads_in_group);
  if (left.reduced() != right.reduced()) {
    misfit(fmt::format("the left has {} columns and the right {} rows, and they must be equal",
                       left.reduced(), right.reduced()));
  }
  Shape leading(b.begin(), b.end() - 2);
  if (!leading.empty()) leading.back() *= options.heads_in_group;
  std::optional<Shape> result = broadcast({a.begin(), a.end() - 2}, leading);
  if (!result) misfit("their leading axes must be equal, or 1");
  result->insert(result->end(), {left.kept(), right.kept()});
  return std::make_shared<MatMul>(*result, left, right, options);
}

void add_matmul_ops(OpCatalog& catalog) {
  catalog["matmul"] = [](OpArguments& arguments) { return make_matmul(arguments, 2); };
  catalog["gemm"] = [](OpArguments& arguments) { return make_matmul(arguments, 3); };
}

}  // namespace tilesim
