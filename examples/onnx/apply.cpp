// Applies an exported model to one event, whose cells it reads from standard input.
// usage: apply model.onnx < cells.txt
#include <onnxruntime_cxx_api.h>

#include <iostream>
#include <iterator>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const Ort::Env environment;
  Ort::Session session(environment, argv[1], Ort::SessionOptions());

  std::vector<float> cells(std::istream_iterator<float>(std::cin), {});
  auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  shape[0] = 1;  // The number of events.
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto input = Ort::Value::CreateTensor(memory, cells.data(), cells.size(), shape.data(), shape.size());

  const char* input_name = "cells";
  const char* output_name = "predictions";
  const auto outputs = session.Run(Ort::RunOptions(), &input_name, &input, 1, &output_name, 1);
  std::cout << outputs[0].GetTensorData<float>()[0] << '\n';
}
