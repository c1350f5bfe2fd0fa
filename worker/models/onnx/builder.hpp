#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace qrace::onnx_writer {

/// The name of a tensor in the graph.
using Value = std::string;
using Wholes = std::vector<std::int64_t>;
using Attribute = std::pair<const char*, std::variant<std::int64_t, float, Wholes>>;

/// Adds nodes and constants to a graph, under names of its own.
class Builder {
 public:
  explicit Builder(onnx::GraphProto& graph) : graph_(graph) {}

  /// A node of ONNX's operator set 17.
  Value apply(const char* operation, const std::vector<Value>& inputs, const std::vector<Attribute>& attributes = {});

  Value floats(std::span<const float> values, const Wholes& shape);
  Value number(double value);
  Value wholes(const Wholes& values);

  /// Gives each event this shape.
  Value reshape(const Value& value, Wholes shape);

  Value input(const std::string& name, const std::string& description, const Wholes& shape);
  void output(const Value& value, const std::string& name, const Wholes& shape,
              onnx::TensorProto::DataType type = onnx::TensorProto::FLOAT);

 private:
  onnx::TensorProto& constant(onnx::TensorProto::DataType type, const Wholes& shape);

  onnx::GraphProto& graph_;
};

}  // namespace qrace::onnx_writer
