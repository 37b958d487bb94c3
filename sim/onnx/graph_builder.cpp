#include "sim/onnx/graph_builder.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "sim/base/error.h"
#include "sim/workload/ops/catalog.h"

namespace tilesim {
namespace {

// Ops take no empty tensors, so this stands for a size of 0 while they work out a shape.
constexpr std::int64_t kStandInForZero = 10'007;

std::vector<Shape> shapes_of(const ValueList& values) {
  std::vector<Shape> shapes;
  for (const ValuePtr& value : values) {
    shapes.push_back(value->shape);
    std::ranges::replace(shapes.back(), 0, kStandInForZero);
  }
  return shapes;
}

ValuePtr empty_result(Shape shape, DType dtype) {
  if (std::ranges::count(shape, kStandInForZero) == 0)
    refuse("it makes {} from an empty tensor; give that a size above 0", shape_text(shape));
  std::ranges::replace(shape, kStandInForZero, 0);
  return make_constant(shape, dtype);
}

double stored_as(double value, const DType& dtype) {
  if (dtype.name == "bool") return value != 0 ? 1 : 0;
  if (dtype.name == "f32") return static_cast<float>(value);
  return is_integer(dtype) ? std::trunc(value) : value;
}

Numbers evaluate_constant(const Operator& rule, const ValueList& inputs, const DType& dtype) {
  std::deque<Block> blocks;
  Operands operands;
  for (int operand = 0; operand < std::ssize(inputs); ++operand) {
    const Box whole = whole_box(inputs[operand]->shape);
    operands.add(operand,
                 blocks.emplace_back(whole, View::row_major(whole), *inputs[operand]->data));
  }
  Block result(whole_box(rule.result_shape()));
  rule.evaluate(rule.whole_reduction(), operands, result);
  Numbers data;
  for (const double value : result.values()) data.push_back(stored_as(value, dtype));
  return data;
}

ValuePtr fold(const Operator& rule, const std::string& type, const ValueList& inputs, DType dtype) {
  const bool invents_values = type == "opaque" || rule.holds_indices(1);
  const bool known =
      std::ranges::all_of(inputs, [](const ValuePtr& in) { return in->data.has_value(); });
  const bool quick = rule.whole_operations() <= 16 * kMostKnownValues;
  if (invents_values || !known || !quick || !may_decide_a_shape(rule.result_shape(), dtype))
    return make_constant(rule.result_shape(), dtype);
  return make_constant(rule.result_shape(), dtype, evaluate_constant(rule, inputs, dtype));
}

// The shape that a pointwise op's operand takes when `model` takes that of its `computed_as`.
std::optional<Shape> shape_beside(const GraphValue& operand, const GraphValue& model) {
  const Shape& computed = model.computed_as->shape;
  if (operand.shape == model.shape)
    return reshapes_freely(operand, computed) ? std::optional(computed) : std::nullopt;
  if (operand.rank() > model.rank()) return std::nullopt;
  if (operand.elements() == 1) return Shape{};
  if (operand.elements() == operand.shape.back() && operand.elements() == computed.back() &&
      operand.elements() == model.shape.back())
    return Shape{operand.elements()};
  return std::nullopt;
}

}  // namespace

bool reshapes_freely(const GraphValue& value, const Shape& shape) {
  if (value.is_constant) return true;
  return make_operator("reshape", {value.shape}, {{"shape", as_numbers(shape)}})
      ->alias(value.view)
      .has_value();
}

void GraphBuilder::note(const std::string& assumption) {
  recording_.nodes_by_assumption[assumption].push_back(recording_.nodes.back().name);
}

ValuePtr GraphBuilder::apply(const std::string& type, const ValueList& inputs,
                             const Attributes& attributes, std::optional<DType> dtype) {
  const OperatorPtr rule = make_operator(type, shapes_of(inputs), attributes);
  if (!dtype) dtype = inputs[0]->dtype;
  if (std::ranges::any_of(inputs, [](const ValuePtr& in) { return in->elements() == 0; }))
    return empty_result(rule->result_shape(), *dtype);
  if (std::ranges::all_of(inputs, &GraphValue::is_constant)) {
    if (rule->reduction() > 0)
      note("a product of constants is folded, and its multiply-adds not counted");
    return fold(*rule, type, inputs, *dtype);
  }
  ValuePtr result = make_variable(rule->result_shape(), *dtype);
  result->view = rule->alias(inputs[0]->view).value_or(result->view);
  recording_.ops.push_back({type, inputs, attributes, result, recording_.nodes.size() - 1});
  return result;
}

ValuePtr GraphBuilder::pointwise(const std::string& type, const ValueList& inputs,
                                 const Attributes& attributes, std::optional<DType> dtype) {
  const auto model =
      std::ranges::find_if(inputs, [](const ValuePtr& in) { return in->computed_as != nullptr; });
  const auto fits = [&](const ValuePtr& in) { return shape_beside(*in, **model).has_value(); };
  if (model == inputs.end() || !std::ranges::all_of(inputs, fits))
    return apply(type, inputs, attributes, dtype);
  ValueList reshaped;
  for (const ValuePtr& input : inputs)
    reshaped.push_back(reshape(input, *shape_beside(*input, **model)));
  return restore_shape(apply(type, reshaped, attributes, dtype), (*model)->shape);
}

ValuePtr GraphBuilder::reshape(const ValuePtr& value, const Shape& shape) {
  if (value->shape == shape) return value;
  ValuePtr source = value->computed_as ? value->computed_as : value;
  if (source->shape == shape) return source;
  if (!source->is_constant) return apply("reshape", {source}, {{"shape", as_numbers(shape)}});
  ValuePtr result = make_constant(shape, source->dtype, source->data);
  if (result->elements() != source->elements())
    refuse("cannot reshape {} to {}", shape_text(source->shape), shape_text(shape));
  return result;
}

ValuePtr GraphBuilder::restore_shape(const ValuePtr& computed, const Shape& shape) {
  ValuePtr result = reshape(computed, shape);
  if (result != computed && !result->is_constant) result->computed_as = computed;
  return result;
}

ValuePtr GraphBuilder::transpose(const ValuePtr& value, const Shape& perm) {
  if (perm == first_axes(value->shape.size())) return value;
  return apply("transpose", {value}, {{"perm", as_numbers(perm)}});
}

ValuePtr GraphBuilder::slice(const ValuePtr& value, std::int64_t axis, std::int64_t start,
                             std::int64_t end, std::int64_t step) {
  Shape shape = value->shape;
  std::int64_t& size = shape[shape_axis(shape, axis)];
  const Stretch part = Stretch::of(size, start, end, step);
  if (part.count == size && part.step == 1) return value;
  const std::int64_t stop = part.first + (part.count - 1) * part.step + (part.step > 0 ? 1 : -1);
  Attributes attributes{{"axes", as_numbers({axis})},
                        {"starts", as_numbers({part.first})},
                        {"ends", as_numbers({stop < 0 ? -size - 1 : stop})}};
  if (part.step != 1) attributes["steps"] = as_numbers({part.step});
  size = part.count;
  if (product_of(shape, 0, shape.size()) == 0) return make_constant(shape, value->dtype);
  return apply("slice", {value}, attributes);
}

ValuePtr GraphBuilder::select(const ValuePtr& value, std::int64_t axis, std::int64_t index) {
  const std::int64_t size = value->shape[shape_axis(value->shape, axis)];
  if (index < -size || index >= size)
    refuse("index {} is outside axis {} of {}", index, axis, shape_text(value->shape));
  const std::int64_t first = index < 0 ? index + size : index;
  return reshape(slice(value, axis, first, first + 1), gathered_shape(value->shape, {}, axis));
}

}  // namespace tilesim
