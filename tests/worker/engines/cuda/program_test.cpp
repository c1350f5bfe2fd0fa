#include "worker/engines/cuda/program.hpp"

#include <gmock/gmock.h>

#include <array>

#include "common/base/error.hpp"
#include "worker/engines/cuda/compiler.hpp"
#include "worker/nn/architecture.hpp"
#include "worker/nn/network.hpp"

namespace qrace::cuda {
namespace {

const data::DataLayout kShowers{.shape = {15, 15, 1}};

std::optional<Program> fit(const nn::Architecture& architecture, int kilobytes) {
  return Program::fit(architecture, kShowers, kShowers.loss, kilobytes << 10);
}

TEST(Program, FitsEachCardAndKeepsEveryWeight) {
  Random random(3);
  const auto width = [&] { return 1 + random.below(70); };
  for (int trial = 0; trial < 12; ++trial) {
    const auto layers = fmt::format("conv{} pool{} conv{}:same +sum dense{}", width(), 1 + random.below(4), width(),
                                    1 + random.below(20));
    const auto architecture =
        nn::make_architecture(layers, trial % 2 ? nn::Activation::prelu : nn::Activation::relu, kShowers);
    const int kilobytes = std::array{99, 163, 227}[trial % 3];
    const Program program = fit(architecture, kilobytes).value();
    EXPECT_LE(program.shared_bytes(), kilobytes << 10) << layers;

    std::vector<float> weights(architecture.weight_count());
    for (float& weight : weights) weight = static_cast<float>(random.normal());
    std::vector<float> unpacked(weights.size());
    program.unpack(program.pack(weights), unpacked);
    EXPECT_EQ(unpacked, weights) << layers;
  }
}

TEST(Program, KeepsThePapersLargestModelInAnH100sSharedMemory) {
  const auto architecture =
      nn::make_architecture("conv32 pool2 conv64 pool2/1 +sum dense9", nn::Activation::relu, kShowers);
  const Graph graph = fit(architecture, 227).value().graph();
  EXPECT_EQ(graph.workspace_floats, 4 * graph.parameter_floats);
}

TEST(Program, LeavesToOtherEnginesWhatABlockCannotDo) {
  for (const char* layers : {"conv4 batchnorm", "dense1000 dense1000", "+sum dropout0.1 dense4"}) {
    EXPECT_FALSE(fit(nn::make_architecture(layers, nn::Activation::relu, kShowers), 227)) << layers;
  }
}

TEST(Compiler, SaysWhyACompilationFailed) {
  std::optional<Compiler> compiler;
  try {
    compiler.emplace(Card{.capability = 90, .cuda_version = 13});
  } catch (const InputError& error) {
    GTEST_SKIP() << error.what();
  }
  EXPECT_THAT([&] { compiler->compile("#error no kernel here\n"); },
              testing::ThrowsMessage<Error>(
                  testing::AllOf(testing::HasSubstr("no kernel here"), testing::HasSubstr("--device cpu"))));
}

}  // namespace
}  // namespace qrace::cuda
