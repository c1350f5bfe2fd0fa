#include "worker/models/onnx/builder.hpp"

#include <onnx/defs/attr_proto_util.h>

namespace qrace::onnx_writer {
namespace {

void declare(onnx::ValueInfoProto& info, const std::string& name, const Wholes& shape,
             onnx::TensorProto::DataType type) {
  info.set_name(name);
  auto& tensor = *info.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("events");
  for (const auto length : shape) tensor.mutable_shape()->add_dim()->set_dim_value(length);
}

}  // namespace

Value Builder::apply(const char* operation, const std::vector<Value>& inputs,
                     const std::vector<Attribute>& attributes) {
  auto& node = *graph_.add_node();
  node.set_op_type(operation);
  node.set_name(operation + ("_" + std::to_string(graph_.node_size())));
  node.add_output(node.name());
  for (const auto& value : inputs) node.add_input(value);
  for (const auto& attribute : attributes) {
    *node.add_attribute() =
        std::visit([&](const auto& value) { return onnx::MakeAttribute(attribute.first, value); }, attribute.second);
  }
  return node.name();
}

onnx::TensorProto& Builder::constant(onnx::TensorProto::DataType type, const Wholes& shape) {
  auto& tensor = *graph_.add_initializer();
  tensor.set_name("constant_" + std::to_string(graph_.initializer_size()));
  tensor.set_data_type(type);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  return tensor;
}

Value Builder::floats(std::span<const float> values, const Wholes& shape) {
  auto& tensor = constant(onnx::TensorProto::FLOAT, shape);
  tensor.mutable_float_data()->Add(values.begin(), values.end());
  return tensor.name();
}

Value Builder::number(double value) { return floats(std::vector{static_cast<float>(value)}, {}); }

Value Builder::wholes(const Wholes& values) {
  auto& tensor = constant(onnx::TensorProto::INT64, {std::ssize(values)});
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
  return tensor.name();
}

Value Builder::reshape(const Value& value, Wholes shape) {
  shape.insert(shape.begin(), 0);  // Keeps that axis as it is.
  return apply("Reshape", {value, wholes(shape)});
}

Value Builder::input(const std::string& name, const std::string& description, const Wholes& shape) {
  auto& info = *graph_.add_input();
  declare(info, name, shape, onnx::TensorProto::FLOAT);
  info.set_doc_string(description);
  return name;
}

void Builder::output(const Value& value, const std::string& name, const Wholes& shape,
                     onnx::TensorProto::DataType type) {
  apply("Identity", {value});
  graph_.mutable_node()->rbegin()->set_output(0, name);
  declare(*graph_.add_output(), name, shape, type);
}

}  // namespace qrace::onnx_writer
