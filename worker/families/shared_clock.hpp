#pragma once

#include <algorithm>
#include <mutex>

#include "common/base/clock.hpp"

namespace qrace::families {

/// The time that each of the cohorts on a device has had of it, if they share it evenly. Any thread may use it.
class SharedClock {
 public:
  /// One cohort's stay on the device.
  class Share {
   public:
    explicit Share(SharedClock& clock) : clock_(clock), start_(clock.advance(1)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { clock_.advance(-1); }

    double seconds() const { return clock_.advance(0) - start_; }

   private:
    SharedClock& clock_;
    double start_;
  };

 private:
  double advance(int arrivals) {
    const std::lock_guard lock(mutex_);
    const double now = wall_.now();
    shared_ += (now - last_) / std::max(1, cohorts_);
    last_ = now;
    cohorts_ += arrivals;
    return shared_;
  }

  std::mutex mutex_;
  AwakeClock wall_;
  double last_ = 0;
  double shared_ = 0;
  int cohorts_ = 0;
};

}  // namespace qrace::families
