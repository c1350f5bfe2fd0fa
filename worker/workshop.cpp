#include "worker/workshop.hpp"

#include "common/private_memory.hpp"
#include "worker/data/inventory.hpp"
#include "worker/data/load.hpp"
#include "worker/families.hpp"
#include "worker/loop/equip.hpp"
#include "worker/model/apply.hpp"
#include "worker/model/retrain.hpp"

namespace qrace {
namespace {

std::size_t check_data(const Study& study) {
  const auto& data = study.settings.at("data");
  if (data.is_null()) return 0;
  PrivateMemory memory;
  return load_data(read_data_spec(data), study.file.parent_path(), study.seed, memory).bytes;
}

}  // namespace

Workshop make_workshop() {
  Workshop workshop;
  workshop.read_data = candidate_reader;
  workshop.check_data = check_data;
  workshop.serve = [](Channel& channel, Node& node) {
    return serve(channel, [&](const Setup& setup) { return equip(setup, node); });
  };
  workshop.take_inventory = take_inventory;
  workshop.retrain = retrain;
  workshop.predict = apply_model;
  return workshop;
}

}  // namespace qrace
