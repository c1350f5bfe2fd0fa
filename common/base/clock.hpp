#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace qrace {

using Seconds = std::chrono::duration<double>;

/// The seconds since it was made.
class Stopwatch {
 public:
  double seconds() const { return Seconds(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A clock for deadlines, read many times a second. It skips long gaps between readings, so that a job which was
/// suspended does not wake to find every worker silent and every run out of time.
class AwakeClock {
 public:
  double now() {
    const double wall = wall_.seconds();
    return awake_ += std::min(wall - std::exchange(last_reading_, wall), kLongestGap);
  }

 private:
  static constexpr double kLongestGap = 0.5;
  Stopwatch wall_;
  double last_reading_ = 0;
  double awake_ = 0;
};

/// Pauses between polls, which double while nothing happens. MPI's own waits spin on a whole core.
class Backoff {
 public:
  Seconds next(double longest = 1e-3) { return Seconds(pause_ = std::min(2 * pause_, longest)); }
  void sleep(double longest = 1e-3) { std::this_thread::sleep_for(next(longest)); }
  void reset() { pause_ = kShortest; }

 private:
  static constexpr double kShortest = 25e-6;
  double pause_ = kShortest;
};

/// Says when a chore is due.
class Every {
 public:
  explicit Every(double seconds) : interval_(seconds), next_(seconds) {}

  bool due(double now) {
    if (now < next_) return false;
    next_ = now + interval_;
    return true;
  }

 private:
  double interval_;
  double next_;
};

}  // namespace qrace
