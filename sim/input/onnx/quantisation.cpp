#include "sim/input/onnx/quantisation.h"

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace tilesim {
namespace {

// Without a look-up's indices.
std::span<const ValuePtr> moved_inputs(const RecordedOp& op) {
  return std::span(op.inputs).first(op.type == "concat" ? op.inputs.size() : 1);
}

// Lets an op write integers if all who read its result would only quantise it.
void quantise_at_producers(const std::vector<RecordedOp*>& ops, const ValueList& outputs) {
  // Empty where some reader wants the real numbers.
  std::unordered_map<ValuePtr, std::optional<DType>> wanted;
  for (const ValuePtr& output : outputs) wanted[output] = std::nullopt;
  for (auto place = ops.rbegin(); place != ops.rend(); ++place) {
    const RecordedOp& op = **place;
    if (!is_integer(op.result->dtype)) op.result->quantised_as = wanted.at(op.result);
    std::optional<DType> asked;
    if (only_moves_values(op.type)) asked = op.result->quantised_as;
    if (op.conversion == Conversion::kQuantise) asked = op.result->dtype;
    for (const ValuePtr& input : op.inputs) {
      std::optional<DType>& so_far = wanted.try_emplace(input, asked).first->second;
      if (so_far && (!asked || asked->name != so_far->name)) so_far.reset();
    }
  }
}

}  // namespace

bool only_moves_values(std::string_view type) {
  static constexpr std::array<std::string_view, 9> kTypes{"concat",  "embedding", "expand",
                                                          "gather",  "max_pool",  "pad",
                                                          "reshape", "slice",     "transpose"};
  return std::ranges::count(kTypes, type) > 0;
}

void fold_conversions(const std::vector<RecordedOp*>& ops, ValueList& outputs) {
  quantise_at_producers(ops, outputs);
  const std::unordered_set<ValuePtr> is_output(outputs.begin(), outputs.end());
  std::unordered_map<ValuePtr, ValuePtr> sources;  // of the results of folded conversions
  for (RecordedOp* op : ops) {
    const ValuePtr stated_input = op->inputs[0];
    for (ValuePtr& input : op->inputs) {
      if (const auto source = sources.find(input); source != sources.end()) input = source->second;
    }
    const DType read = op->inputs[0]->stored();
    const auto is_like_first = [&](const ValuePtr& in) { return in->stored().name == read.name; };
    if (op->conversion == Conversion::kDequantise) {
      sources[op->result] = op->inputs[0];
    } else if (op->conversion == Conversion::kQuantise && read.name == op->result->dtype.name) {
      sources[op->result] = op->inputs[0];
      if (is_output.contains(op->result) && op->inputs[0] == stated_input &&
          stated_input->quantised_as) {
        stated_input->name = op->result->name;
        std::ranges::replace(outputs, op->result, stated_input);
      }
    } else if (only_moves_values(op->type) && read.name != op->result->dtype.name &&
               !op->result->quantised_as && !is_output.contains(op->result) &&
               std::ranges::all_of(moved_inputs(*op), is_like_first) &&
               read.bits < op->result->dtype.bits) {
      op->result->quantised_as = read;
    }
  }
}

}  // namespace tilesim
