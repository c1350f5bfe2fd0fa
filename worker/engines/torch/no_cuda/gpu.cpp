#include <stdexcept>

#include "worker/engines/torch/processor.hpp"

namespace qrace::libtorch {

int count_gpus() { return 0; }
std::string gpu_name(int /*gpu*/) { throw std::logic_error("this build has no CUDA"); }
std::unique_ptr<Processor> make_gpu(int /*gpu*/) { throw std::logic_error("this build has no CUDA"); }

}  // namespace qrace::libtorch
