#include "common/platform/watchdog.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/platform/signals.hpp"

namespace qrace::platform {
namespace {

constexpr Seconds kPause{0.1};
constexpr double kSecondsAfterSignal = 10;

void watch(const std::future<void>& done, double deadline, const std::string& task) {
  AwakeClock clock;
  while (done.wait_for(kPause) != std::future_status::ready) {
    const double now = clock.now();
    if (stop_signal()) deadline = std::min(deadline, now + kSecondsAfterSignal);
    if (now < deadline) continue;
    fmt::print(stderr, "qrace: {} did not finish in {:.0f} s. Run the same command again.\n", task, now);
    _exit(exit_resumable);
  }
}

}  // namespace

Watchdog::Watchdog(double seconds, std::string task)
    : watching_(std::async(std::launch::async, watch, done_.get_future(), seconds, std::move(task))) {}

}  // namespace qrace::platform
