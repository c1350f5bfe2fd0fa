#pragma once

#include <optional>
#include <string_view>

namespace qrace::platform {

/// From now on TERM, INT, HUP, USR1 and USR2 only ask the process to stop. Launchers forward them to every rank, and
/// one rank that died of them would end the job before the others had saved their work.
void catch_stop_signals();

/// The name of the signal that asked the process to stop, if one has. Any thread may call it.
std::optional<std::string_view> stop_signal();

}  // namespace qrace::platform
