#include "worker/engines/cuda/compiler.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/error.hpp"
#include "worker/engines/cuda/kernel_cache.hpp"
#include "worker/engines/cuda/kernel_sources.hpp"
#include "worker/engines/cuda/library.hpp"

namespace qrace::cuda {
namespace {

/// The first with TF32.
constexpr int kLeastCapability = 80;
constexpr int kOldestNvrtc = 12;
constexpr int kNewestNvrtc = 13;
constexpr std::size_t kLongestLog = 2000;

// Division and roots may be off by two units in the last place, which TF32's rounding dwarfs.
constexpr std::array kOptions{"--std=c++20",        "--device-as-default-execution-space",
                              "--device-int128",    "--ftz=true",
                              "--prec-div=false",   "--prec-sqrt=false",
                              "--disable-warnings", "--ptxas-options=--verbose"};

}  // namespace

Compiler::Compiler(const Card& card) {
  if (card.capability < kLeastCapability) {
    throw InputError("the {} has compute capability {:.1f}, and qrace's kernels need {:.1f}", card.name,
                     card.capability / 10., kLeastCapability / 10.);
  }
  if (card.cuda_version < kOldestNvrtc) {
    throw InputError("the driver is for CUDA {}, and qrace's kernels need CUDA {} (driver 525 or later)",
                     card.cuda_version, kOldestNvrtc);
  }
  for (int major = kOldestNvrtc; major <= std::min(card.cuda_version, kNewestNvrtc); ++major) {
    if (load(major, card.capability)) return;
  }
  throw InputError(
      "found no NVRTC (libnvrtc.so.{}) that compiles for the {}; load a CUDA module, or install conda-forge's "
      "cuda-nvrtc",
      kOldestNvrtc, card.name);
}

bool Compiler::load(int major, int capability) {
  Library library(fmt::format("libnvrtc.so.{}", major).c_str());
  library.bind(calls_.version, "nvrtcVersion");
  library.bind(calls_.count_targets, "nvrtcGetNumSupportedArchs");
  library.bind(calls_.list_targets, "nvrtcGetSupportedArchs");
  library.bind(calls_.create, "nvrtcCreateProgram");
  library.bind(calls_.destroy, "nvrtcDestroyProgram");
  library.bind(calls_.compile, "nvrtcCompileProgram");
  library.bind(calls_.log_size, "nvrtcGetProgramLogSize");
  library.bind(calls_.log, "nvrtcGetProgramLog");
  library.bind(calls_.cubin_size, "nvrtcGetCUBINSize");
  library.bind(calls_.cubin, "nvrtcGetCUBIN");
  if (!library.is_whole()) return false;
  int minor = 0, count = 0;
  calls_.version(&major, &minor);
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  options_.assign(kOptions.begin(), kOptions.end());
  options_.push_back(fmt::format("--gpu-architecture=sm_{}", capability));
  // From this version on it would keep a second cache, through the driver.
  if (std::pair(major, minor) >= std::pair(12, 9)) options_.emplace_back("--no-cache");
  calls_.count_targets(&count);
  std::vector<int> capabilities(count);
  calls_.list_targets(capabilities.data());
  return std::ranges::count(capabilities, capability) > 0;
}

std::string Compiler::cubin(const std::string& source) const {
  std::string recipe = version_ + source;
  for (const std::string& option : options_) recipe += option;
  for (const SourceFile& file : kernel_sources()) recipe += file.text;
  return cached_kernel(recipe, [&] { return compile(source).cubin; });
}

Compiler::Output Compiler::compile(const std::string& source) const {
  std::vector<const char*> names, texts, options;
  for (const SourceFile& file : kernel_sources()) {
    names.push_back(file.name);
    texts.push_back(file.text);
  }
  for (const std::string& option : options_) options.push_back(option.c_str());

  Handle program = nullptr;
  int status =
      calls_.create(&program, source.c_str(), "train.cu", static_cast<int>(names.size()), texts.data(), names.data());
  Output output;
  if (status == 0) {
    status = calls_.compile(program, static_cast<int>(options.size()), options.data());
    const auto fetch = [&](auto size_of, auto read) {
      std::size_t size = 0;
      size_of(program, &size);
      std::string bytes(size, '\0');
      if (size > 0) read(program, bytes.data());
      return bytes;
    };
    output = {fetch(calls_.cubin_size, calls_.cubin), fetch(calls_.log_size, calls_.log)};
    calls_.destroy(&program);
  }
  if (status != 0) {
    throw Error("{} could not compile a GPU kernel (error {}); --device cpu or torch-cuda needs none. It said: {:.{}}",
                version_, status, output.log.c_str(), kLongestLog);
  }
  return output;
}

}  // namespace qrace::cuda
