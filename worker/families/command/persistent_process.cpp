#include "worker/families/command/persistent_process.hpp"

#include <algorithm>
#include <utility>

#include "common/platform/signals.hpp"

namespace qrace::command {
namespace {

constexpr double kLongestGraceSeconds = 2;
/// A silent process is looked at this often.
constexpr double kSecondsBetweenLooks = 2.5;
/// Where /proc does not show what a process waits for, five minutes of doing nothing tell.
constexpr int kMostIdleLooks = 120;
/// For a process that has closed its output to exit, so that its status is known.
constexpr double kSecondsToExit = 1;
/// Crashes that have nothing to do with age must not end in a new process for every run.
constexpr int kMostLowerings = 3;

/// It may come back as a float from R, or as a text from a shell.
bool has_id(const Json& object, std::int64_t id) {
  const Json given = object.value("id", Json());
  return given == id || given == std::to_string(id);
}

}  // namespace

std::optional<protocol::Outcome> PersistentProcess::run(const Request& request) {
  if (request.needs_fresh_process || served_ >= most_served_) child_.stop();
  const auto age = child_.is_running() ? served_ : 0;
  auto first = try_once(request);
  if (!first || first->ending != protocol::Ending::failed || age == 0 || platform::stop_signal()) return first;

  auto second = try_once(request);
  if (second && second->ending == protocol::Ending::trained) {
    second->failed_before = true;
    second->note = std::move(first->note);
    if (times_lowered_++ < kMostLowerings) most_served_ = age - age / 4;
  }
  return second;
}

std::optional<protocol::Outcome> PersistentProcess::try_once(const Request& request) {
  request.prepare();
  const bool is_fresh = !child_.is_running();
  const Stopwatch watch;
  if (is_fresh) {
    child_.start(words_, true);
    served_ = 0;
  }
  Json body = request.body;
  body["id"] = ++id_;
  child_.send(json_text(body) + '\n');
  last_line_.clear();
  heard_likely_answer_ = false;
  silence_ = {};
  ticks_.reset();

  auto outcome = await(request, is_fresh ? 0 : grace_);
  ++served_;
  if (!outcome) return {};
  if (is_fresh) grace_ = std::min(watch.seconds(), kLongestGraceSeconds);
  outcome = reader_.with_errors(std::move(*outcome), child_.take_errors());
  if (outcome->ending == protocol::Ending::failed) child_.kill();
  return request.wanted() ? outcome : std::nullopt;
}

std::optional<protocol::Outcome> PersistentProcess::await(const Request& request, double grace) {
  std::optional<protocol::Outcome> outcome;
  std::optional<Stopwatch> since_unwanted;
  std::optional<Stopwatch> since_closed;
  while (!outcome) {
    if (!since_unwanted && !request.wanted()) since_unwanted.emplace();
    if (since_unwanted && (since_unwanted->seconds() >= grace || platform::stop_signal())) {
      child_.kill();
      break;
    }
    const auto status = child_.poll([&](std::string_view line) {
      if (!outcome) outcome = hear(line, request);
    });
    if (outcome) break;
    if (status) return failure(*status);
    if (!since_closed && child_.has_closed_output()) since_closed.emplace();
    if (since_closed && since_closed->seconds() > kSecondsToExit) {
      return protocol::Outcome{.ending = protocol::Ending::failed, .note = "the command closed its standard output"};
    }
    if (silence_.seconds() > kSecondsBetweenLooks) check_not_deadlocked();
  }
  return outcome;
}

/// The id keeps a line of a trainer's own log, which may well hold a "loss", from being taken for an answer.
std::optional<protocol::Outcome> PersistentProcess::hear(std::string_view line, const Request& request) {
  const auto object = find_object(line);
  if (object && (is_answer(*object) || (request.score && object->contains(kPredictedKey))) && has_id(*object, id_)) {
    has_answered_ = true;
    return request.score ? request.score(*object) : reader_.from_object(*object);
  }
  const bool is_likely_answer = parse_number(std::string(line)) || line.starts_with("{'id'") ||
                                line.starts_with("{\"id\"") ||
                                (object && (has_id(*object, id_) || (line.starts_with('{') && is_answer(*object))));
  if (is_likely_answer && !has_answered_) refuse("printed " + reader_.quote(line));
  last_line_ = line;
  heard_likely_answer_ = is_likely_answer;
  silence_ = {};
  ticks_.reset();
  return {};
}

/// Each side would wait for the other if the process thinks that it has answered. One that is silent and uses no
/// processor may still be training elsewhere, so it must also wait for input, or have printed much like an answer.
void PersistentProcess::check_not_deadlocked() {
  const auto activity = child_.activity();
  silence_ = {};
  idle_looks_ = std::exchange(ticks_, activity.ticks) == activity.ticks ? idle_looks_ + 1 : 0;
  const bool is_stuck =
      (activity.reads_input && idle_looks_ > 0) || (heard_likely_answer_ && idle_looks_ >= kMostIdleLooks);
  if (!is_stuck) return;
  const auto line = child_.unfinished_line().empty() ? std::string_view(last_line_) : child_.unfinished_line();
  refuse(line.empty() ? "waits for the next request, and its answer has not arrived"
                      : fmt::format("waits for the next request after printing {}", reader_.quote(line)));
}

void PersistentProcess::refuse(std::string_view what_happened) {
  throw InputError(
      R"(the persistent "command" {}; it must answer each request with one line of JSON that repeats the request's )"
      R"(id, {{"id": {}, "loss": 0.25}}, end that line, and flush it. Print other numbers and JSON to standard error)",
      what_happened, id_);
}

}  // namespace qrace::command
