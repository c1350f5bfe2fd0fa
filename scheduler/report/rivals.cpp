#include "scheduler/report/rivals.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>

#include "scheduler/log/failures.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

/// A difference is clear if chance would give it more rarely than this.
constexpr double kChance = 0.02;
/// The criterion of fewer runs is too rough to call a rival better.
constexpr std::size_t kFewestRuns = 10;

/// Whether `losses` pass `test` clearly more often than at `rate`.
bool clearly_often(std::span<const double> losses, double rate, const auto& test) {
  const double hits = std::ranges::count_if(losses, test);
  if (hits <= rate * losses.size()) return false;
  return cdf(complement(boost::math::binomial(losses.size(), rate), hits - 1)) < kChance;
}

struct Holder {
  double score;
  double median;
  double bound;
  double worst;
  double runs;
};

Relation relation_of(const study::Guarantee& guarantee, const Holder& holder, const CandidateStanding& rival,
                     std::span<const double> losses) {
  const auto beats = [&](double loss, double other) { return study::tolerated(guarantee, loss) < other; };
  if (losses.size() >= kFewestRuns && beats(rival.score, holder.score)) return Relation::better;
  if (!study::by_quantile(guarantee)) return rival.floor >= holder.bound ? Relation::worse : Relation::tied;
  if (clearly_often(losses, 0.5, [&](double loss) { return beats(loss, holder.median); })) {
    return beats(holder.score, rival.score) ? Relation::often_better : Relation::tied;
  }
  const auto is_beaten = [&](double loss) { return beats(holder.score, loss); };
  const bool worse = std::ranges::all_of(losses, is_beaten) || clearly_often(losses, 1 - guarantee.quantile, is_beaten);
  const auto is_unlike = [&](double loss) { return beats(holder.worst, loss); };
  const bool has_outliers = is_beaten(rival.score) && clearly_often(losses, 1 / (holder.runs + 1), is_unlike);
  return worse || has_outliers ? Relation::worse : Relation::tied;
}

}  // namespace

std::vector<Relation> relate(const Log& log, std::span<const std::vector<double>> losses) {
  std::vector<Relation> relations(losses.size(), Relation::none);
  if (!has_bound(log)) return relations;
  const auto& standings = log.standing.candidates;
  const auto front = *log.standing.summary.winner;
  const Holder holder{standings[front].score, sample_quantile(losses[front], 0.5), log.standing.summary.loss_bound,
                      std::ranges::max(losses[front]), static_cast<double>(losses[front].size())};
  for (std::size_t candidate = 0; candidate < losses.size(); ++candidate) {
    if (candidate == front || losses[candidate].empty()) continue;
    relations[candidate] = relation_of(log.study.config.guarantee, holder, standings[candidate], losses[candidate]);
  }
  for (const auto& left_out : crashed_candidates(log)) relations[left_out.candidate] = Relation::none;
  return relations;
}

std::map<std::uint32_t, std::string> distinctions(const Log& log) {
  std::map<std::uint32_t, std::string> titles;
  for (const auto& left_out : crashed_candidates(log)) titles[left_out.candidate] = "crashed";
  if (log.standing.summary.status != Status::certified) return titles;
  const auto podium = podium_of(log);
  for (std::size_t place = 1; place < podium.places.size(); ++place) {
    titles[podium.places[place]] = fmt::format("place {}", place + 1);
  }
  if (!log.study.config.guarantee.cheapest.empty() && podium.holder && podium.holder != front_runner(log)) {
    titles.try_emplace(*podium.holder, "cheapest");
  }
  return titles;
}

}  // namespace qrace
