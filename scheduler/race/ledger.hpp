#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/race/bounds/bounds.hpp"
#include "scheduler/race/lineup.hpp"
#include "scheduler/race/podium.hpp"

namespace qrace {

/// What is counted of one candidate.
struct CandidateState {
  std::vector<double> losses;  ///< In instance order, as ceilings read them.
  Interval bounds;
  Fate fate = Fate::racing;
  bool resting = false;  ///< It has no part in the open question, though no floor has eliminated it.
  bool proposed = false;
  std::uint32_t last_round = 0;

  std::uint32_t runs() const { return losses.size(); }
};

/// All the counted losses and what they prove. It is all that a rule may see, so no rule can depend on timing.
class Ledger {
 public:
  /// It begins with the candidates of the head start, or else without proposals.
  Ledger(const study::RaceConfig& config, const Lineup& lineup);

  const study::RaceConfig& config() const { return config_; }
  const study::Guarantee& guarantee() const { return config_.guarantee; }
  std::uint32_t size() const { return size_; }
  const CandidateState& operator[](std::uint32_t candidate) const { return states_[candidate]; }
  std::uint64_t runs() const { return runs_; }

  // These four are as of the last `judge`.
  Question question() const { return podium_.open; }
  /// θ, the least ceiling of those without a place; or the most that is good enough for `cheapest`.
  double bound() const { return podium_.bound; }
  /// The first candidate whose ceiling is θ, once the guarantee would accept θ.
  std::optional<std::uint32_t> holder() const { return podium_.holder; }
  /// Whether a candidate with this floor needs no more runs for the open question.
  bool settles(double floor) const;

  /// Whether a later question may need more runs of a candidate that is eliminated now.
  bool may_reopen() const { return guarantee().winners > 1 || !guarantee().cheapest.empty(); }
  /// Those that the open question is still about, in order.
  std::vector<std::uint32_t> survivors() const;
  /// The survivors that have no run yet.
  std::vector<std::uint32_t> newcomers() const;
  /// `runs`, or the most runs that the candidate may have if that is less.
  std::uint32_t capped(std::uint32_t candidate, std::uint32_t runs) const;
  /// The runs that it needs before it can be ruled out, under a rule that certifies.
  std::uint32_t first_floor(std::uint32_t candidate) const {
    return capped(candidate, bounds_->first_floor(candidate));
  }
  double score(std::uint32_t candidate) const;
  double cost(std::uint32_t candidate) const { return costs_[candidate]; }
  /// Among the survivors that have a run.
  std::optional<std::uint32_t> best_scored() const;

  /// The places for proposals that are still empty.
  std::uint32_t vacancies() const { return states_.size() - size_; }
  void admit(std::uint32_t proposals) { size_ += proposals; }

  /// Counts the candidate's next instance.
  void count(std::uint32_t candidate, RunLoss loss, std::uint32_t round);
  void set_fate(std::uint32_t candidate, Fate fate, std::uint32_t round);
  void set_last_round(std::uint32_t candidate, std::uint32_t round) { states_[candidate].last_round = round; }
  /// Leaves a candidate out, before the first round: it gets no run, and its floor of +∞ settles it.
  void set_aside(std::uint32_t candidate);

  /// Finds the open question, eliminates the candidates that are settled for it, and reopens those that are not. The
  /// holder stays in while rivals do, since its runs can still lower θ. Returns how the race has ended, or `running`.
  Status judge(std::uint32_t round);

  /// All of a Summary but its status and rounds.
  Summary summary(std::optional<std::uint32_t> favourite) const;
  std::vector<RankTables> ranks() const { return bounds_ ? bounds_->ranks() : std::vector<RankTables>(); }

 private:
  struct CachedScore {
    std::uint32_t runs = 0;
    double value = kInfinity;
  };

  bool in_question(std::uint32_t candidate) const;

  study::RaceConfig config_;
  std::unique_ptr<Bounds> bounds_;      ///< Null where nothing is certified.
  std::vector<CandidateState> states_;  ///< With the empty places.
  mutable std::vector<CachedScore> scores_;
  std::vector<double> costs_;
  std::uint32_t size_;
  std::uint64_t runs_ = 0;
  double least_ceiling_ = kInfinity;
  std::uint32_t winner_ = 0;  ///< The first that has it.
  Podium podium_{.open = Question::place};
};

}  // namespace qrace
