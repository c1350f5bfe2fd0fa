#include "scheduler/compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "scheduler/race/bounds/order_bounds.hpp"
#include "scheduler/race/bounds/ranks.hpp"
#include "scheduler/race/bounds/walk.hpp"

namespace qrace::compare {
namespace {

constexpr double kBounds = 6;
constexpr double kRoundingMargin = 1e-6;
/// The part of each level that is kept for the horizon, where it forces the ranks to cross.
constexpr double kReserve = 0.01;
// Any values of these give valid tables.
constexpr double kMiddleRuns = 6;
constexpr double kSteepness = 1.5;
constexpr double kUsualGap = 0.5;

}  // namespace

/// The ranks of U, L and V, which both candidates share.
class SharedRanks {
 public:
  explicit SharedRanks(const study::Guarantee& guarantee)
      : level_((1 - guarantee.confidence) * (1 - kRoundingMargin) / kBounds),
        below_(guarantee.quantile),
        above_(1 - guarantee.quantile),
        above_rival_(1 - guarantee.rival_quantile) {
    const double p = guarantee.quantile;
    const double rival = guarantee.rival_quantile;
    const double gap = rival > p ? rival - p : kUsualGap * std::min(p, 1 - p);
    middle_ = kMiddleRuns * p * (1 - p) / (gap * gap);
    const double information = std::min(divergence((p + rival) / 2, p), divergence((p + rival) / 2, rival));
    if (rival > p) horizon_ = std::ceil(-std::log(kReserve * level_) / information);
  }

  /// Adds the ranks for one more run. Returns whether L's has crossed U's.
  bool extend() {
    const auto runs = static_cast<std::uint32_t>(own.floor.size());
    const double spent = runs >= horizon_ ? 1 : (1 - kReserve) / (1 + std::pow(middle_ / runs, kSteepness));
    const auto advance = [&](Walk& walk) {
      walk.step();
      const auto hits = walk.fewest_within(level_ * spent);
      walk.stop_from(hits);
      return hits;
    };
    const auto below = advance(below_);
    const auto above = advance(above_);
    const auto above_rival = advance(above_rival_);
    own.ceiling.push_back(below <= runs ? runs + 1 - below : 0);
    own.floor.push_back(above <= runs ? above : 0);
    rivals.ceiling.push_back(0);
    rivals.floor.push_back(above_rival <= runs ? above_rival : 0);
    return below + above_rival <= runs + 1;
  }

  RankTables own{{0}, {0}};
  RankTables rivals{{0}, {0}};

 private:
  double level_;
  double middle_ = 0;
  double horizon_ = kInfinity;
  Walk below_;
  Walk above_;
  Walk above_rival_;
};

class Comparison::Tracker {
 public:
  explicit Tracker(study::Guarantee guarantee) : tables_(guarantee) {
    if (study::by_quantile(guarantee)) return;
    guarantee.confidence = (1 + guarantee.confidence) / 2;
    for (auto& bounds : means_) bounds = mean_bounds(guarantee, std::array{study::group_without_reserve(guarantee, 1)});
  }

  /// Renews the limits after step number `runs`, from 1. Returns whether that is the cap.
  bool add(const Step& step, std::uint32_t runs, std::array<Side, 2>& sides) {
    const bool at_cap = !means_[0] && tables_.extend();
    for (std::size_t side = 0; side < 2; ++side) {
      if (means_[side]) {
        const auto interval = means_[side]->add({0, runs - 1}, step[side]);
        sides[side].limits = {interval.ceiling, interval.floor, interval.floor};
      } else {
        const auto interval = own_[side].add(step[side], runs, tables_.own);
        sides[side].limits = {interval.ceiling, interval.floor,
                              rivals_[side].add(step[side], runs, tables_.rivals).floor};
      }
    }
    return at_cap;
  }

 private:
  SharedRanks tables_;
  std::array<OrderBounds, 2> own_;
  std::array<OrderBounds, 2> rivals_;
  std::array<std::unique_ptr<Bounds>, 2> means_;
};

Comparison::Comparison(const study::Guarantee& guarantee, std::optional<std::uint64_t> max_runs)
    : guarantee_(guarantee),
      tracker_(std::make_unique<Tracker>(guarantee)),
      last_step_(std::min<std::uint64_t>(max_runs.value_or(UINT64_MAX) / 2, study::kMostInstances)) {
  if (study::by_quantile(guarantee) && guarantee.quantile == guarantee.rival_quantile && !max_runs) {
    throw InputError("with equal quantiles a comparison may never end; set --max-runs, or raise --rival-quantile");
  }
}

Comparison::~Comparison() = default;

void Comparison::add(const Step& step) {
  for (std::size_t side = 0; side < 2; ++side) {
    if (guarantee_.loss_cap && step[side].value < 0) {
      throw InputError("a loss is {}, and a mean can be compared only if none is below 0; use --criterion median",
                       step[side].value);
    }
    sides_[side].losses.push_back(step[side].for_ceiling());
    sides_[side].doubtful += step[side].interval;
  }
  const bool at_cap = tracker_->add(step, steps(), sides_);
  judge(at_cap);
  if (at_cap || result_ != Result::undecided) last_step_ = steps();
}

void Comparison::judge(bool at_cap) {
  const std::array limits{sides_[0].limits, sides_[1].limits};
  const auto is_no_worse = [&](std::size_t side) {
    const double ceiling = limits[side].ceiling;
    return ceiling < kInfinity && ceiling <= study::tolerated(guarantee_, limits[1 - side].rival_floor);
  };
  const std::size_t ahead = limits[1].ceiling < limits[0].ceiling;
  const auto both_fail = [&](double Limits::* floor) {
    return std::min(limits[0].*floor, limits[1].*floor) == kInfinity;
  };
  if (limits[ahead].ceiling < limits[1 - ahead].floor) {
    result_ = Result::better;
    favourite_ = ahead;
  } else if (is_no_worse(0) && is_no_worse(1)) {
    result_ = Result::tie;
  } else if (at_cap && is_no_worse(ahead)) {
    result_ = Result::no_worse;
    favourite_ = ahead;
  } else if (both_fail(&Limits::floor) || (at_cap && both_fail(&Limits::rival_floor))) {
    result_ = Result::unreliable;
  }
}

}  // namespace qrace::compare
