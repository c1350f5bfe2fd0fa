#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "common/study/race_config.hpp"
#include "scheduler/race/run_loss.hpp"

// Two candidates judged alike, by the same criterion. docs/theory-compare.md has the proof.
namespace qrace::compare {

enum class Result {
  undecided,   ///< Nothing is proven but the limits.
  better,      ///< The favourite's criterion is below the other's.
  tie,         ///< Each one's criterion is within the tolerance of the other's rival criterion.
  no_worse,    ///< That is proven of the favourite only.
  unreliable,  ///< Both fail more often than the rival quantile allows.
};
inline constexpr std::array<std::string_view, 5> kResultNames{"undecided", "better", "tie", "no_worse", "unreliable"};
constexpr std::string_view name_of(Result result) { return kResultNames[static_cast<std::size_t>(result)]; }

/// What is known of one candidate. With the guarantee's confidence, the limits of both hold at every step.
struct Limits {
  double ceiling = kInfinity;       ///< U: above its criterion.
  double floor = -kInfinity;        ///< V: below its criterion.
  double rival_floor = -kInfinity;  ///< L: below its criterion at the rival quantile.
};

struct Side {
  Limits limits;
  std::vector<double> losses;  ///< As the ceiling reads them.
  std::uint32_t doubtful = 0;  ///< Runs that failed, and passed when they were repeated.
};

using Step = std::array<RunLoss, 2>;

/// A pure state machine: a loss of each candidate in, a verdict out.
class Comparison {
 public:
  /// `max_runs` counts the runs of both. Throws InputError if the terms need it and it is missing.
  Comparison(const study::Guarantee& guarantee, std::optional<std::uint64_t> max_runs);
  ~Comparison();

  /// Takes the next loss of each. It must not be finished.
  void add(const Step& step);

  bool finished() const { return steps_left() == 0; }
  /// The most steps that it may still take.
  std::uint32_t steps_left() const { return last_step_ - steps(); }
  std::uint32_t steps() const { return sides_[0].losses.size(); }

  const study::Guarantee& guarantee() const { return guarantee_; }
  const std::array<Side, 2>& sides() const { return sides_; }
  Result result() const { return result_; }
  /// Who is `better` or `no_worse`.
  std::optional<std::size_t> favourite() const { return favourite_; }

 private:
  class Tracker;

  void judge(bool at_cap);

  study::Guarantee guarantee_;
  std::unique_ptr<Tracker> tracker_;
  std::uint32_t last_step_;
  std::array<Side, 2> sides_;
  Result result_ = Result::undecided;
  std::optional<std::size_t> favourite_;
};

}  // namespace qrace::compare
