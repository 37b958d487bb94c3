#include <Eigen/Core>

#include "sim/base/error.h"
#include "sim/workload/ops/catalog.h"

namespace tilesim {
namespace {

struct Factor {
  Box whole;
  int reduced_axis;
  int kept_axis;

  Factor(const Shape& shape, bool reduces_columns)
      : whole(whole_box(shape)),
        reduced_axis(reduces_columns ? kColumnAxis : kRowAxis),
        kept_axis(reduces_columns ? kRowAxis : kColumnAxis) {}

  std::int64_t reduced() const { return whole[reduced_axis].size; }
  std::int64_t kept() const { return whole[kept_axis].size; }

  // `batched` has the result's leading axes.
  Box part(const Box& batched, Range kept_range, Range k) const {
    Box box = broadcast_box(batched, whole);
    box[kept_axis] = kept_range;
    box[reduced_axis] = k;
    return box;
  }

  // In place: this is the hottest code of both the search and the simulation.
  void describe(Need& need, const Box& box, Follows follows, Range k) const {
    for (int axis = 0; axis < kRowAxis; ++axis) {
      if (whole[axis].size > 1) need.box[axis] = box[axis];
    }
    need.box[kept_axis] = box[follows == Follows::kRows ? kRowAxis : kColumnAxis];
    need.box[reduced_axis] = k;
    (kept_axis == kRowAxis ? need.rows : need.columns) = follows;
  }
};

// alpha * left x right + beta * bias, with leading axes broadcast.
class MatMul final : public Operator {
 public:
  MatMul(Shape result, const Factor& left, const Factor& right, OpArguments& arguments)
      : Operator(std::move(result)),
        left_(left),
        right_(right),
        alpha_(arguments.number("alpha", 1)),
        beta_(arguments.number("beta", 1)) {
    if (arguments.inputs.size() < 3) return;
    if (broadcast(result_shape(), arguments.inputs[2]) != result_shape()) {
      refuse("the bias {} does not fit the product {}", shape_text(arguments.inputs[2]),
             shape_text(result_shape()));
    }
    bias_ = whole_box(arguments.inputs[2]);
  }

  std::int64_t reduction() const override { return left_.reduced(); }

  bool copies_ranges() const override { return true; }

  std::optional<int> reduced_axis(int operand) const override {
    if (operand > 1) return std::nullopt;
    return (operand == 0 ? left_ : right_).reduced_axis;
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
    return {{box.rows(), box.columns(), k.size},
            planes,
            elements * k.size,
            adds_bias(k) ? elements : 0};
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
  const Shape& a = arguments.inputs[0];
  const Shape& b = arguments.inputs[1];
  const auto misfit = [&](const std::string& reason) {
    refuse("cannot multiply {} by {}: {}", shape_text(a), shape_text(b), reason);
  };
  if (a.size() < 2 || b.size() < 2)
    misfit("both need rows and columns; write a vector as [1, n] or [n, 1]");
  const Factor left(a, !arguments.flag("transpose_a"));
  const Factor right(b, arguments.flag("transpose_b"));
  if (left.reduced() != right.reduced()) {
    misfit(fmt::format("the left has {} columns and the right {} rows, and they must be equal",
                       left.reduced(), right.reduced()));
  }
  std::optional<Shape> result = broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  if (!result) misfit("their leading axes must be equal, or 1");
  result->insert(result->end(), {left.kept(), right.kept()});
  return std::make_shared<MatMul>(*result, left, right, arguments);
}

}  // namespace

void add_matmul_ops(OpCatalog& catalog) {
  catalog["matmul"] = [](OpArguments& arguments) { return make_matmul(arguments, 2); };
  catalog["gemm"] = [](OpArguments& arguments) { return make_matmul(arguments, 3); };
}

}  // namespace tilesim
