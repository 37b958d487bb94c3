#include "sim/onnx/onnx_node.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>

namespace tilesim {
namespace {

template <class Stored, class Listed>
Numbers numbers_of(const std::string& raw, const Listed& listed) {
  if (raw.empty()) return {listed.begin(), listed.end()};
  std::vector<Stored> stored(raw.size() / sizeof(Stored));
  if (!stored.empty()) std::memcpy(stored.data(), raw.data(), stored.size() * sizeof(Stored));
  return {stored.begin(), stored.end()};
}

std::optional<Numbers> numbers_of(const onnx::TensorProto& tensor) {
  switch (tensor.data_type()) {
    case onnx::TensorProto::FLOAT:
      return numbers_of<float>(tensor.raw_data(), tensor.float_data());
    case onnx::TensorProto::DOUBLE:
      return numbers_of<double>(tensor.raw_data(), tensor.double_data());
    case onnx::TensorProto::INT64:
      return numbers_of<std::int64_t>(tensor.raw_data(), tensor.int64_data());
    case onnx::TensorProto::INT32:
      return numbers_of<std::int32_t>(tensor.raw_data(), tensor.int32_data());
    case onnx::TensorProto::BOOL:
    case onnx::TensorProto::UINT8:
      return numbers_of<std::uint8_t>(tensor.raw_data(), tensor.int32_data());
    default:
      return std::nullopt;
  }
}

template <class Listed>
ValuePtr list_constant(const Listed& list, std::string_view dtype) {
  return make_constant({list.size()}, DType::named(dtype), Numbers(list.begin(), list.end()));
}

}  // namespace

ValuePtr read_tensor_proto(const onnx::TensorProto& tensor) {
  ValuePtr value =
      make_constant({tensor.dims().begin(), tensor.dims().end()}, onnx_dtype(tensor.data_type()));
  if (!may_decide_a_shape(value->shape, value->dtype)) return value;
  return make_constant(value->shape, value->dtype, numbers_of(tensor));
}

// The entry is a Python list of the nested modules' paths, which ends with the node's own name.
std::string module_of(const onnx::NodeProto& node) {
  constexpr int kMetadataField = 9;  // newer than libonnx 1.12
  for (int i = 0; i < node.unknown_fields().field_count(); ++i) {
    const google::protobuf::UnknownField& field = node.unknown_fields().field(i);
    onnx::StringStringEntryProto entry;
    if (field.number() != kMetadataField || field.type() != field.TYPE_LENGTH_DELIMITED ||
        !entry.ParseFromString(field.length_delimited()) ||
        entry.key() != "pkg.torch.onnx.name_scopes")
      continue;
    const std::size_t end = entry.value().rfind("', '");
    if (end == std::string::npos) break;
    const std::string outer = entry.value().substr(0, end);
    return outer.substr(outer.rfind('\'') + 1);
  }
  return "";
}

const ValuePtr& OnnxNode::input(std::size_t index) const {
  if (!optional_input(index)) refuse("it lacks input {}; export the model again", index + 1);
  return inputs[index];
}

ValuePtr OnnxNode::optional_input(std::size_t index) const {
  return index < inputs.size() ? inputs[index] : nullptr;
}

ValueList OnnxNode::given_inputs(std::size_t most) const {
  ValueList given{input(0)};
  for (std::size_t index = 1; index < std::min(most, inputs.size()); ++index) {
    if (inputs[index]) given.push_back(inputs[index]);
  }
  return given;
}

std::int64_t OnnxNode::result_count() const { return proto.output_size(); }

const onnx::AttributeProto* OnnxNode::attribute(const std::string& name) const {
  const auto found = std::ranges::find(proto.attribute(), name, &onnx::AttributeProto::name);
  if (found == proto.attribute().end()) return nullptr;
  if (found->ref_attr_name().empty()) return &*found;
  return caller == nullptr ? nullptr : caller->attribute(found->ref_attr_name());
}

std::int64_t OnnxNode::integer(const std::string& name, std::int64_t otherwise) const {
  const onnx::AttributeProto* found = attribute(name);
  return found == nullptr ? otherwise : found->i();
}

double OnnxNode::number(const std::string& name, double otherwise) const {
  const onnx::AttributeProto* found = attribute(name);
  // By way of its shortest text, so that an imported workload shows 1e-05 as it was written.
  return found == nullptr ? otherwise : std::stod(fmt::format("{}", found->f()));
}

std::string OnnxNode::text(const std::string& name, const std::string& otherwise) const {
  const onnx::AttributeProto* found = attribute(name);
  return found == nullptr ? otherwise : found->s();
}

ValuePtr OnnxNode::constant(const std::string& name) const {
  const onnx::AttributeProto* found = attribute(name);
  if (found == nullptr) return nullptr;
  if (found->has_t()) return read_tensor_proto(found->t());
  if (found->type() == onnx::AttributeProto::FLOAT)
    return make_constant({}, DType::named("f32"), Numbers{found->f()});
  if (found->type() == onnx::AttributeProto::INT)
    return make_constant({}, DType::named("int64"), as_numbers({found->i()}));
  return found->floats().empty() ? list_constant(found->ints(), "int64")
                                 : list_constant(found->floats(), "f32");
}

std::optional<Shape> OnnxNode::integers(const std::string& name, std::size_t or_input) const {
  const ValuePtr value = optional_input(or_input) ? input(or_input) : constant(name);
  return value ? std::optional(value->integers()) : std::nullopt;
}

Shape OnnxNode::required_integers(const std::string& name, std::size_t or_input) const {
  const std::optional<Shape> values = integers(name, or_input);
  if (!values) refuse("it lacks `{}`; export the model again", name);
  return *values;
}

}  // namespace tilesim
