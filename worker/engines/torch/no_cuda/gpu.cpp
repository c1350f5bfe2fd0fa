#include <stdexcept>

#include "worker/engines/torch/processor.hpp"

namespace qrace::libtorch {

int count_gpus() { return 0; }
void forbid_tf32() {}
std::unique_ptr<Processor> make_gpu(int /*gpu*/) { throw std::logic_error("this build has no CUDA"); }

}  // namespace qrace::libtorch
