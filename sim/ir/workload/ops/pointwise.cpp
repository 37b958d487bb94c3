#include "sim/ir/workload/ops/pointwise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#include "sim/base/error.h"
#include "sim/ir/workload/ops/catalog.h"

namespace tilesim {
namespace {

using Values = std::span<const double>;

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

class Pointwise final : public Operator {
 public:
  Pointwise(Shape result, const std::vector<Shape>& inputs, Formula formula, VectorOps each,
            OpKind kind = OpKind::kOther)
      : Operator(std::move(result)),
        whole_(whole_box(result_shape())),
        formula_(std::move(formula)),
        each_(each) {
    traits_.kind = kind;
    traits_.is_pointwise = true;
    for (const Shape& shape : inputs) operands_.push_back(whole_box(shape));
  }

  std::optional<IndexMap> index_map(int operand) const override {
    return broadcast_map(operands_[operand]);
  }

  void needs(const Box& box, Range /*k*/, std::vector<Need>& needs) const override {
    for (int operand = 0; operand < std::ssize(operands_); ++operand) {
      const Box& whole = operands_[operand];
      needs.push_back(
          {operand, broadcast_box(box, whole),
           whole.rows() == whole_.rows() ? Follows::kRows : Follows::kNeither,
           whole.columns() == whole_.columns() ? Follows::kColumns : Follows::kNeither});
    }
  }

  Work work(const Box& box, Range /*k*/) const override {
    const std::int64_t elements = box.elements().count();
    return {.vector_ops = elements * each_.all,
            .divisions = elements * each_.divisions,
            .exponentials = elements * each_.exponentials,
            .sigmoids = elements * each_.sigmoids};
  }

  void evaluate(Range /*k*/, const Operands& operands, Block& result) const override {
    std::vector<double> values(operands_.size());
    result.box().for_each_index([&](const Index& index) {
      for (int operand = 0; operand < std::ssize(values); ++operand) {
        values[operand] = operands.at(operand, broadcast_index(index, operands_[operand]));
      }
      result[index] = formula_(values);
    });
  }

 private:
  Box whole_;
  std::vector<Box> operands_;
  Formula formula_;
  VectorOps each_;
};

// What one element of an op of this type takes.
VectorOps operations_of(const std::string& type) {
  static const std::set<std::string> divisions{"div",   "fmod",     "mod", "reciprocal",
                                               "rsqrt", "softsign", "sqrt"};
  static const std::set<std::string> exponentials{"atan", "cos", "elu",  "erf",      "exp",
                                                  "gelu", "log", "mish", "pow",      "sigmoid",
                                                  "silu", "sin", "tan",  "softplus", "tanh"};
  static const std::set<std::string> sigmoids{"gelu", "mish", "sigmoid", "silu", "tanh"};
  return {.all = 1,
          .divisions = divisions.contains(type) ? 1 : 0,
          .exponentials = exponentials.contains(type) ? 1 : 0,
          .sigmoids = sigmoids.contains(type) ? 1 : 0};
}

OpKind kind_of(const std::string& type) {
  static const std::map<std::string, OpKind> kinds{
      {"cast", OpKind::kIdentity}, {"copy", OpKind::kIdentity}, {"identity", OpKind::kIdentity},
      {"gelu", OpKind::kGate},     {"silu", OpKind::kGate},     {"is_nan", OpKind::kNanTest},
      {"mul", OpKind::kMultiply}};
  return kinds.contains(type) ? kinds.at(type) : OpKind::kOther;
}

OperatorPtr make_pointwise(const OpArguments& arguments, Formula formula, Shape result = {},
                           VectorOps each = {1}, OpKind kind = OpKind::kOther) {
  for (const Shape& shape : arguments.inputs) {
    const std::optional<Shape> both = broadcast(result, shape);
    if (!both) {
      refuse("shapes {} and {} don't fit: counted from the last axis, sizes must be equal or 1",
             shape_text(result), shape_text(shape));
    }
    result = *both;
  }
  return std::make_shared<Pointwise>(result, arguments.inputs, std::move(formula), each, kind);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double truth(bool value) { return value ? 1 : 0; }

void add_unary_ops(OpCatalog& catalog) {
  const std::map<std::string, double (*)(double)> formulas{
      {"abs", [](double x) { return std::abs(x); }},
      {"atan", [](double x) { return std::atan(x); }},
      {"cast", [](double x) { return x; }},
      {"ceil", [](double x) { return std::ceil(x); }},
      {"copy", [](double x) { return x; }},
      {"cos", [](double x) { return std::cos(x); }},
      {"elu", [](double x) { return x > 0 ? x : std::expm1(x); }},
      {"erf", [](double x) { return std::erf(x); }},
      {"exp", [](double x) { return std::exp(x); }},
      {"floor", [](double x) { return std::floor(x); }},
      {"gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {"hard_sigmoid", [](double x) { return std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"hard_swish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"identity", [](double x) { return x; }},
      {"is_inf", [](double x) { return truth(std::isinf(x)); }},
      {"is_nan", [](double x) { return truth(std::isnan(x)); }},
      {"leaky_relu", [](double x) { return x > 0 ? x : x / 100; }},
      {"log", [](double x) { return std::log(x); }},
      {"mish", [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
      {"neg", [](double x) { return -x; }},
      {"not", [](double x) { return truth(x <= 0); }},
      {"reciprocal", [](double x) { return 1 / x; }},
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"round", [](double x) { return std::nearbyint(x); }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"sigmoid", logistic},
      {"sign", [](double x) { return truth(x > 0) - truth(x < 0); }},
      {"silu", [](double x) { return x * logistic(x); }},
      {"sin", [](double x) { return std::sin(x); }},
      {"softplus", [](double x) { return std::log1p(std::exp(x)); }},
      {"softsign", [](double x) { return x / (1 + std::abs(x)); }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"square", [](double x) { return x * x; }},
      {"tan", [](double x) { return std::tan(x); }},
      {"tanh", [](double x) { return std::tanh(x); }},
  };
  for (const auto& [type, formula] : formulas) {
    catalog[type] = [apply = formula, each = operations_of(type),
                     kind = kind_of(type)](OpArguments& arguments) {
      arguments.require_inputs(1, 1);
      return make_pointwise(
          arguments, [apply](Values x) { return apply(x[0]); }, {}, each, kind);
    };
  }
}

// These fold any number of operands from the left, and then the attribute `scalar` if it is given.
void add_binary_ops(OpCatalog& catalog) {
  const std::map<std::string, double (*)(double, double)> formulas{
      {"add", [](double a, double b) { return a + b; }},
      {"and", [](double a, double b) { return truth(a > 0 && b > 0); }},
      {"div", [](double a, double b) { return a / b; }},
      {"equal", [](double a, double b) { return truth(a == b); }},
      {"fmod", [](double a, double b) { return std::fmod(a, b); }},
      {"greater", [](double a, double b) { return truth(a > b); }},
      {"greater_equal", [](double a, double b) { return truth(a >= b); }},
      {"less", [](double a, double b) { return truth(a < b); }},
      {"less_equal", [](double a, double b) { return truth(a <= b); }},
      {"max", [](double a, double b) { return std::max(a, b); }},
      {"min", [](double a, double b) { return std::min(a, b); }},
      {"mod", [](double a, double b) { return a - b * std::floor(a / b); }},
      {"mul", [](double a, double b) { return a * b; }},
      {"or", [](double a, double b) { return truth(a > 0 || b > 0); }},
      {"pow", [](double a, double b) { return std::pow(a, b); }},
      {"prelu", [](double a, double b) { return a > 0 ? a : a * b; }},
      {"sub", [](double a, double b) { return a - b; }},
      {"xor", [](double a, double b) { return truth((a > 0) != (b > 0)); }},
  };
  for (const auto& [type, formula] : formulas) {
    catalog[type] = [apply = formula, each = operations_of(type),
                     kind = kind_of(type)](OpArguments& arguments) {
      const double scalar = arguments.number("scalar", NAN);
      arguments.require_inputs(std::isnan(scalar) ? 2 : 1, kAnyNumber);
      return make_pointwise(
          arguments,
          [apply, scalar](Values x) {
            double value = x[0];
            for (const double next : x.subspan(1)) value = apply(value, next);
            return std::isnan(scalar) ? value : apply(value, scalar);
          },
          {}, each, kind);
    };
  }
}

// A plain `pointwise` does not say what it computes. Unequal weights show swapped operands.
double weighted_sum(Values x) {
  double sum = 0;
  for (std::size_t operand = 0; operand < x.size(); ++operand)
    sum += x[operand] / static_cast<double>(operand + 1);
  return sum;
}

}  // namespace

OperatorPtr pointwise_rule(const std::vector<Shape>& inputs, Formula formula, VectorOps each) {
  return std::make_shared<Pointwise>(inputs[0], inputs, std::move(formula), each);
}

void add_pointwise_ops(OpCatalog& catalog) {
  add_unary_ops(catalog);
  add_binary_ops(catalog);
  catalog["pointwise"] = [](OpArguments& arguments) {
    return make_pointwise(arguments, weighted_sum);
  };
  catalog["where"] = [](OpArguments& arguments) {
    const double scalar = arguments.number("scalar", NAN);
    const std::size_t inputs = std::isnan(scalar) ? 3 : 2;
    arguments.require_inputs(inputs, inputs);
    return make_pointwise(
        arguments,
        [scalar](Values x) {
          const double otherwise = x.size() > 2 ? x[2] : scalar;
          return x[0] > 0 ? x[1] : otherwise;
        },
        {}, {1}, OpKind::kSelect);
  };
  catalog["batch_norm"] = [](OpArguments& arguments) {
    arguments.require_inputs(3, 3);
    return make_pointwise(arguments, [](Values x) { return x[0] * x[1] + x[2]; });
  };
  catalog["clip"] = [](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    const double least = arguments.number("min", -HUGE_VAL);
    const double most = arguments.number("max", HUGE_VAL);
    return make_pointwise(arguments,
                          [=](Values x) { return std::min(std::max(x[0], least), most); });
  };
  catalog["expand"] = [](OpArguments& arguments) {
    arguments.require_inputs(1, 1);
    const Shape shape = arguments.required_integers("shape", "the shape to broadcast to");
    return make_pointwise(
        arguments, [](Values x) { return x[0]; }, shape);
  };
}

}  // namespace tilesim
