#pragma once

#include <string>
#include <tuple>

#include "common/error.hpp"

namespace qrace {

/// An error as a value, which can cross threads and ranks.
struct Trouble {
  ExitStatus status = exit_failure;
  std::string message;

  static auto fields(auto& self) { return std::tie(self.status, self.message); }
};

/// The exception being handled: bad input, the machine's fault and so resumable, or anything else.
Trouble current_trouble();

/// Throws an error for which current_trouble gives `trouble` back.
[[noreturn]] void throw_trouble(const Trouble& trouble);

}  // namespace qrace
