#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace qrace {

/// The exit statuses of the program.
enum ExitStatus : int { exit_success = 0, exit_failure = 1, exit_bad_input = 2, exit_resumable = 75 };

/// An error whose message is written for the user.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A mistake in what the user gave. Its message names the file, the key or dataset, and the cure.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The machine failed, and neither the input nor the model: a full disk, no memory. Trying again may work.
class MachineError : public Error {
 public:
  using Error::Error;
};

}  // namespace qrace
