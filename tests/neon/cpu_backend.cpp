// Takes the place of worker/engines/devices in the build for Arm, so that the CPU engine is the only one.
#include "worker/engines/cpu/engine.hpp"
#include "worker/engines/devices/backend.hpp"

namespace qrace::devices {

Backend choose_backend(protocol::Device /*device*/, int /*worker_on_node*/) {
  return {.kind = "cpu", .detail = std::string(cpu::instruction_set())};
}

engines::EngineChain make_engines(protocol::Device /*device*/, const data::Dataset& data) {
  return {data, {[&data] { return cpu::make_engine(data); }}};
}

}  // namespace qrace::devices
