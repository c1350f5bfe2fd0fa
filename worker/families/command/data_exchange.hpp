#pragma once

#include <vector>

#include "common/platform/memory_file.hpp"
#include "common/study/candidate.hpp"
#include "worker/families/command/answer.hpp"
#include "worker/families/shared_events.hpp"

// The part of the persistent protocol by which qrace draws a run's events, and scores what the command predicts.
namespace qrace::command {

inline constexpr const char* kPredictsKey = "predicts";

/// Reads the keys of a block that has `predicts = true`. Throws SettingError.
study::CandidateTraits read_exchange(Settings& settings, const data::DataLayout* data, bool is_persistent);

/// Of one run.
class DataExchange {
 public:
  DataExchange(families::SharedEvents& events, const protocol::Job& job) : events_(events), job_(job) {}

  /// Adds "data" to the request, and takes qrace's own keys from its "parameters".
  void add_to(Json& request);
  /// Before each try.
  void clear_predictions() { predictions_.clear(); }
  /// Throws InputError if the answer or the predictions break the protocol.
  protocol::Outcome score(const Json& answer, const AnswerReader& reader);

 private:
  std::vector<double> read_predictions();

  families::SharedEvents& events_;
  const protocol::Job& job_;
  platform::MemoryFile rows_;
  platform::MemoryFile predictions_;
};

}  // namespace qrace::command
