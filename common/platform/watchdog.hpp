#pragma once

#include <future>
#include <string>

namespace qrace::platform {

/// Guards a call that may never return and cannot be interrupted. Unless it is destroyed within `seconds`, and soon
/// after any stop signal, it says so and ends the process as resumable.
class Watchdog {
 public:
  /// `task` completes the sentence "… did not finish".
  Watchdog(double seconds, std::string task);
  Watchdog(const Watchdog&) = delete;
  ~Watchdog() { done_.set_value(); }

 private:
  std::promise<void> done_;
  std::future<void> watching_;
};

}  // namespace qrace::platform
