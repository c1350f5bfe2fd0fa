#pragma once

#include <string>
#include <tuple>

#include "common/base/error.hpp"

namespace qrace {

/// An error as a value, which can cross threads and ranks.
struct ErrorInfo {
  ExitStatus status = exit_failure;
  std::string message;

  static auto fields(auto& self) { return std::tie(self.status, self.message); }
};

/// The exception being handled: bad input, the machine's fault and so resumable, or anything else.
ErrorInfo current_error();

/// Throws an error for which current_error gives `error` back.
[[noreturn]] void throw_error(const ErrorInfo& error);

}  // namespace qrace
