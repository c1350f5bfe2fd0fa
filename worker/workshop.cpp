#include "worker/workshop.hpp"

#include "worker/data/inventory.hpp"
#include "worker/families.hpp"
#include "worker/loop/equip.hpp"
#include "worker/model/apply.hpp"
#include "worker/model/retrain.hpp"

namespace qrace {

Workshop make_workshop() {
  Workshop workshop;
  workshop.read_data = candidate_reader;
  workshop.serve = [](Channel& channel, Node& node) {
    return serve(channel, [&](const Setup& setup) { return equip(setup, node); });
  };
  workshop.take_inventory = take_inventory;
  workshop.retrain = retrain;
  workshop.predict = apply_model;
  return workshop;
}

}  // namespace qrace
