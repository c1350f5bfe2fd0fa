#pragma once

#include <functional>

#include "scheduler/coordinator/worker_pool.hpp"
#include "scheduler/log/log_writer.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// Confirms the winner of a finished race on the hold-out, if that is due, or goes on with a confirmation that was
/// stopped. `tend` is called many times a second, and throws to stop it; so does an error of the pool.
void confirm_winner(const Standing& standing, WorkerPool& pool, LogWriter& writer, const std::function<void()>& tend);

}  // namespace qrace
