#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/race/bounds/bounds.hpp"

namespace qrace {

/// What is counted of one candidate.
struct CandidateState {
  std::vector<double> losses;  ///< In instance order, as ceilings read them.
  Interval bounds;
  Fate fate = Fate::racing;
  std::uint32_t last_round = 0;

  std::uint32_t runs() const { return losses.size(); }
};

/// All the counted losses and what they prove. It is all that a rule may see, so no rule can depend on timing.
class Ledger {
 public:
  Ledger(const study::RaceConfig& config, std::uint32_t candidates);

  const study::RaceConfig& config() const { return config_; }
  const study::Guarantee& guarantee() const { return config_.guarantee; }
  std::uint32_t size() const { return states_.size(); }
  const CandidateState& operator[](std::uint32_t candidate) const { return states_[candidate]; }
  std::uint64_t runs() const { return runs_; }

  /// θ, the least ceiling.
  double bound() const { return bound_; }
  /// The first candidate whose ceiling is θ, once the guarantee would accept θ.
  std::optional<std::uint32_t> holder() const;
  /// Those not eliminated, in order.
  std::vector<std::uint32_t> survivors() const;
  /// `runs`, or the most runs that a candidate may have if that is less.
  std::uint32_t capped(std::uint32_t runs) const;
  /// The runs that every candidate needs before it can be ruled out, under a rule that certifies.
  std::uint32_t first_floor() const { return capped(bounds_->first_floor()); }
  double score(std::uint32_t candidate) const;
  /// Among the survivors that have a run.
  std::optional<std::uint32_t> best_scored() const;

  /// Counts the candidate's next instance.
  void count(std::uint32_t candidate, RunLoss loss, std::uint32_t round);
  void set_fate(std::uint32_t candidate, Fate fate, std::uint32_t round);
  /// Leaves a candidate out, before the first round: it gets no run, and its floor of +∞ settles it.
  void set_aside(std::uint32_t candidate);

  /// Eliminates the settled candidates. The holder stays in while rivals do, since its runs can still lower θ.
  /// Returns how the race has ended, or `running`.
  Status judge(std::uint32_t round);

  /// All of a Summary but its status and rounds.
  Summary summary(std::optional<std::uint32_t> favourite) const;
  RankTables ranks() const;

 private:
  struct CachedScore {
    std::uint32_t runs = 0;
    double value = kInfinity;
  };

  study::RaceConfig config_;
  std::unique_ptr<Bounds> bounds_;  ///< Null where nothing is certified.
  std::vector<CandidateState> states_;
  mutable std::vector<CachedScore> scores_;
  std::uint64_t runs_ = 0;
  double bound_ = kInfinity;
  std::uint32_t holder_ = 0;
};

}  // namespace qrace
