#pragma once

#include <optional>
#include <string>

#include "sim/base/error.h"
#include "sim/onnx/value.h"

namespace onnx {
class AttributeProto;
class NodeProto;
class TensorProto;
}  // namespace onnx

namespace tilesim {

// An op, or a form of one, that has no translation. The message names it.
class UnknownOp : public InputError {
 public:
  using InputError::InputError;
};

ValuePtr read_tensor_proto(const onnx::TensorProto& tensor);

// The path of the PyTorch module that made the node, if the exporter recorded it.
std::string module_of(const onnx::NodeProto& node);

// A node, with its inputs looked up.
struct OnnxNode {
  const onnx::NodeProto& proto;
  ValueList inputs;                   // null where an optional one is left out
  const OnnxNode* caller = nullptr;   // of the function that it stands in
  std::optional<Shape> stated_shape;  // of its first result, if the file has it
  std::int64_t opset = 0;

  const ValuePtr& input(std::size_t index) const;
  ValuePtr optional_input(std::size_t index) const;
  // The first `most` inputs, less those left out.
  ValueList given_inputs(std::size_t most = -1) const;
  std::int64_t result_count() const;

  // Null if it is absent.
  const onnx::AttributeProto* attribute(const std::string& name) const;
  std::int64_t integer(const std::string& name, std::int64_t otherwise) const;
  double number(const std::string& name, double otherwise) const;
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  // An attribute of any numeric kind as a constant, or null.
  ValuePtr constant(const std::string& name) const;

  // Later opsets moved many lists from an attribute to an input.
  std::optional<Shape> integers(const std::string& name, std::size_t or_input = -1) const;
  Shape required_integers(const std::string& name, std::size_t or_input = -1) const;
};

}  // namespace tilesim
