#pragma once

#include <filesystem>
#include <functional>

#include "common/platform/node.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/events_request.hpp"
#include "common/protocol/inventory.hpp"
#include "common/protocol/models.hpp"
#include "common/study/study.hpp"

namespace qrace::protocol {

/// All that the commands ask of the worker layer. The program's entry point hands it to them, so that neither layer
/// includes the other.
struct WorkerApi {
  study::DataReader read_data;
  /// Reads every event as a worker would, and returns the bytes that a node needs for them. Throws InputError.
  std::function<std::size_t(const study::Study& study)> check_data;
  std::function<Inventory(const std::vector<std::string>& paths)> take_inventory;
  /// Trains what the coordinator at the other end of `channel` asks for, and returns the exit status that it gives.
  std::function<ExitStatus(Channel& channel, platform::Node& node)> serve;
  std::function<Retrained(const RetrainRequest& request)> retrain;
  std::function<Predicted(const PredictRequest& request)> predict;
  std::function<std::size_t(const EventsRequest& request)> write_events;
};

}  // namespace qrace::protocol
