#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.hpp"
#include "worker/families/command/process_reaper.hpp"

namespace qrace::command {

/// Runs a user's command, one at a time. Nothing that the command starts outlives this object, or this process.
class Child {
 public:
  using OnLine = std::function<void(std::string_view line)>;

  /// `directory` is absolute.
  Child(Environment environment, std::filesystem::path directory);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// A command that takes input first gets a moment to see its end, and to leave by itself.
  ~Child();

  /// Its standard input is empty unless it `takes_input`. Throws as `spawn` does.
  void start(std::span<const std::string> words, bool takes_input);
  bool is_running() const { return process_ != 0; }

  /// Queues text for its standard input.
  void send(std::string_view text);

  /// Waits a few milliseconds at most for something to happen, and passes on each line of standard output that is not
  /// blank, trimmed. Once the command has ended, kills what is left of its group and returns its waitpid status.
  std::optional<int> poll(const OnLine& on_line);

  /// Kills it and all its descendants.
  void kill();

  /// The end of what it wrote to standard error since the last call, as valid UTF-8.
  std::string take_errors();

 private:
  void write_input();
  void read_output(const OnLine& on_line);
  void read_errors();
  void end_line(const OnLine& on_line);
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
  Backoff backoff_;
  std::vector<char> buffer_;
};

}  // namespace qrace::command
