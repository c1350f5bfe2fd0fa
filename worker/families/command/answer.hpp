#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/protocol/trainer.hpp"

namespace qrace::command {

/// What a command says of a run, in one line: a number, or {"id": 7, "loss": 0.02, "curve": […]} or {"error": "…"}.
struct Answer {
  std::optional<std::int64_t> id;
  protocol::Outcome outcome;
};

/// Nothing if the line is no answer. A loss that is null or not finite is a run that diverged.
std::optional<Answer> parse_answer(std::string_view line);

/// The outcome of a command that ended with this waitpid status and gave no loss. Throws MachineError if it died of a
/// signal that is sent to jobs, and is no fault of a candidate's.
protocol::Outcome failure(int status, std::string_view last_line);

}  // namespace qrace::command
