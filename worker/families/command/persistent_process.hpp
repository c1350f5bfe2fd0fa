#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "worker/families/command/answer.hpp"
#include "worker/families/command/child.hpp"

namespace qrace::command {

using Words = std::vector<std::string>;

/// One run, as a persistent process sees it.
struct Request {
  Json body;  ///< All but its id.
  bool needs_fresh_process = false;
  std::function<bool()> wanted;
  std::function<void()> prepare;                               ///< Called before each try.
  std::function<protocol::Outcome(const Json& answer)> score;  ///< Set if qrace scores the run's predictions.
};

/// A command that serves many runs. It is started again after any failure, which may have left it unsound.
class PersistentProcess {
 public:
  PersistentProcess(Words words, const Environment& environment, const std::filesystem::path& directory,
                    const AnswerReader& reader)
      : words_(std::move(words)), reader_(reader), child_(environment, directory) {}

  const Words& words() const { return words_; }

  /// Nothing if the run stopped being wanted. A failure in a process that has served other runs is repeated at once in
  /// a fresh one, and a loss from that is marked `failed_before`. Throws InputError for a malformed answer.
  std::optional<protocol::Outcome> run(const Request& request);

 private:
  std::optional<protocol::Outcome> try_once(const Request& request);
  /// An unwanted run may go on for `grace` seconds, about the cost of starting again.
  std::optional<protocol::Outcome> await(const Request& request, double grace);
  std::optional<protocol::Outcome> hear(std::string_view line, const Request& request);
  void check_not_deadlocked();
  [[noreturn]] void refuse(std::string_view what_happened);

  Words words_;
  const AnswerReader& reader_;
  Child child_;
  std::int64_t id_ = 0;
  bool has_answered_ = false;
  double grace_ = 0;

  std::uint32_t served_ = 0;  ///< By the process that is running.
  /// Lowered when a process fails with age, as one that leaks memory does.
  std::uint32_t most_served_ = std::numeric_limits<std::uint32_t>::max();
  int times_lowered_ = 0;

  // Since the request was sent.
  std::string last_line_;
  bool heard_likely_answer_ = false;
  Stopwatch silence_;
  std::optional<std::uint64_t> ticks_;  ///< At the last look within this silence.
  int idle_looks_ = 0;                  ///< In a row.
};

}  // namespace qrace::command
