#include "worker/runtime/worker_api.hpp"

#include "common/platform/private_memory.hpp"
#include "worker/data/inventory.hpp"
#include "worker/data/load.hpp"
#include "worker/families/registry.hpp"
#include "worker/runtime/apply.hpp"
#include "worker/runtime/retrain.hpp"
#include "worker/runtime/setup.hpp"
#include "worker/runtime/write_events.hpp"

namespace qrace::runtime {
namespace {

std::size_t check_data(const study::Study& study) {
  const auto& data = study.settings.at("data");
  if (data.is_null()) return 0;
  platform::PrivateMemory memory;
  return data::load_data(data::read_data_spec(data), study.file.parent_path(), study.seed, memory).bytes;
}

}  // namespace

protocol::WorkerApi make_worker_api() {
  protocol::WorkerApi api;
  api.read_data = families::candidate_reader;
  api.check_data = check_data;
  api.serve = [](protocol::Channel& channel, platform::Node& node) {
    return serve(channel, [&](const protocol::Setup& setup) { return set_up_worker(setup, node); });
  };
  api.take_inventory = data::take_inventory;
  api.retrain = retrain;
  api.predict = apply_model;
  api.write_events = write_events;
  return api;
}

}  // namespace qrace::runtime
