#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.hpp"
#include "worker/families/command/process_reaper.hpp"
#include "worker/families/command/session_activity.hpp"

namespace qrace::command {

/// Runs a user's command, one at a time. Nothing that the command starts outlives this object, or this process.
class Child {
 public:
  using OnLine = std::function<void(std::string_view line)>;

  /// `directory` is absolute.
  Child(Environment environment, std::filesystem::path directory);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  /// Its standard input is empty unless it `takes_input`. Throws as `spawn` does.
  void start(std::span<const std::string> words, bool takes_input);
  bool is_running() const { return process_ != 0; }

  /// Queues text for its standard input.
  void send(std::string_view text);

  /// Waits a few milliseconds at most for something to happen, and passes on each line of standard output that is not
  /// blank, trimmed. Once the command has ended, and its output too, kills what is left of its group and returns its
  /// waitpid status.
  std::optional<int> poll(const OnLine& on_line);

  /// Whether the command is over, and `poll` only waits for the rest of its output.
  bool has_exited() const { return since_end_.has_value(); }
  bool has_closed_output() const { return !output_; }
  std::string_view unfinished_line() const { return line_; }
  /// Of a command that takes input.
  SessionActivity activity() const { return session_activity(process_, input_.reader.number()); }

  /// Kills its process group. A command that takes input first gets a moment to see its end, and to leave by itself.
  void stop();
  /// Kills it and all its descendants.
  void kill();

  /// The end of what it wrote to standard error since the last call.
  std::string take_errors();

 private:
  void write_input();
  void read_output(const OnLine& on_line);
  void read_errors();
  void end_line(const OnLine& on_line);
  bool awaits_output() const;
  int finish();

  Environment environment_;
  std::filesystem::path directory_;
  std::optional<ProcessReaper> reaper_;
  pid_t process_ = 0;
  Pipe input_;  ///< With its reading end open here too, a write can never raise SIGPIPE.
  io::Descriptor output_;
  io::Descriptor errors_;
  std::string unsent_;
  std::string line_;
  std::string error_text_;
  std::optional<Stopwatch> since_end_;
  Stopwatch since_output_;
  bool output_was_held_ = false;  ///< The last command left a process that kept its output open, and silent.
  Backoff backoff_;
  std::vector<char> buffer_;
};

}  // namespace qrace::command
