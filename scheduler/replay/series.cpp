#include "scheduler/replay/series.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/base/text.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {
namespace {

/// With fewer rows than this above a quantile, a table says little about the trainings that it came from.
constexpr double kFewestTailRows = 2;

struct Tally {
  double runs = 0;  ///< This and the next three are means.
  double runs_trained = 0;
  double rounds = 0;
  double makespan = 0;
  std::uint64_t least_runs = UINT64_MAX;
  std::uint64_t most_runs = 0;
  std::uint64_t wrong = 0;
  double winner_score = kInfinity;  ///< The median of the winners' true scores.
  std::map<std::string_view, std::uint64_t> statuses;
  std::map<std::uint32_t, std::uint64_t> wins;
  std::optional<double> lower_bound;
};

/// The candidate that a race puts forward; a race in which none qualifies has none.
std::optional<std::uint32_t> winner_of(const Summary& summary) {
  return summary.status == Status::none_qualifies ? std::nullopt : summary.winner;
}

Tally tally(const Table& table, const Series& series) {
  const study::Guarantee& guarantee = series.config.guarantee;
  Tally total;
  std::vector<double> scores;
  for (const Replayed& race : series.races) {
    const Summary& summary = race.summary;
    total.runs += summary.runs;
    total.runs_trained += race.runs_trained;
    total.rounds += summary.rounds;
    total.makespan += race.makespan;
    total.least_runs = std::min(total.least_runs, summary.runs);
    total.most_runs = std::max(total.most_runs, summary.runs);
    total.wrong += is_wrong(race, guarantee, series.truth);
    ++total.statuses[name_of(summary.status)];
    if (const auto winner = winner_of(summary)) {
      ++total.wins[*winner];
      scores.push_back(series.truth.scores[*winner]);
    }
  }
  for (double* sum : {&total.runs, &total.runs_trained, &total.rounds, &total.makespan}) *sum /= series.races.size();
  if (!scores.empty()) total.winner_score = sample_quantile(scores, 0.5);
  if (study::certifies(series.config) && study::by_quantile(guarantee) && guarantee.top_share == 0 &&
      acceptable(guarantee, series.truth.best_rival)) {
    total.lower_bound = least_expected_runs(table, guarantee, series.truth);
  }
  return total;
}

std::string scope(const Table& table, const study::RaceConfig& config) {
  if (!study::certifies(config)) return "This rule certifies nothing. Each run was a draw from its candidate's rows.";
  std::string text = "The certificate is about this table: each run was a draw from its candidate's rows.";
  const double tail = study::by_quantile(config.guarantee) ? 1 - config.guarantee.rival_quantile : 0.1;
  const auto thin = std::ranges::count_if(
      table.losses, [&](const auto& losses) { return losses.size() * tail < kFewestTailRows - 1e-9; });
  if (thin == 0) return text;
  return text + fmt::format("\nThe rows of {} are too few to show rare failures, so real races may cost more.",
                            counted(thin, "candidate"));
}

}  // namespace

Series replay_series(const Table& table, const study::RaceConfig& config, const ReplayOptions& options, Seed seed,
                     std::uint64_t repeats) {
  Series series{config, options, truth_of(table, config.guarantee)};
  for (std::uint64_t race = 0; race < repeats; ++race) {
    series.races.push_back(replay(table, config, options, split(seed, race)));
  }
  return series;
}

Json series_json(const Table& table, const Series& series) {
  const bool judged = study::certifies(series.config);
  const auto own = [&](double loss) { return study::oriented(series.config.guarantee, loss); };
  auto races = Json::array();
  const auto describe = [&](const Placing& placing) -> Json {
    return {{"name", table.names[placing.candidate]}, {"loss_bound", own(placing.bound)}};
  };
  for (const Replayed& race : series.races) {
    const auto& [summary, runs_trained, makespan, places, cheapest] = race;
    auto listed = Json::array();
    for (const Placing& place : places) listed.push_back(describe(place));
    const auto winner = winner_of(summary);
    races.push_back({{"status", name_of(summary.status)},
                     {"winner", winner ? Json(table.names[*winner]) : Json()},
                     {"parameters", nullptr},
                     {"loss_bound", own(summary.loss_bound)},
                     {"floor", own(summary.floor)},
                     {"places", std::move(listed)},
                     {"cheapest", cheapest ? describe(*cheapest) : Json()},
                     {"runs", summary.runs},
                     {"runs_trained", runs_trained},
                     {"rounds", summary.rounds},
                     {"makespan", makespan},
                     {"winner_score", winner ? Json(own(series.truth.scores[*winner])) : Json()},
                     {"wrong", judged ? Json(is_wrong(race, series.config.guarantee, series.truth)) : Json()}});
  }
  const Tally total = tally(table, series);
  return {{"races", std::move(races)},
          {"summary",
           {{"candidates", table.names.size()},
            {"races", series.races.size()},
            {"slots", series.options.slots},
            {"statuses", total.statuses},
            {"mean_runs", total.runs},
            {"least_runs", total.least_runs},
            {"most_runs", total.most_runs},
            {"mean_runs_trained", total.runs_trained},
            {"mean_rounds", total.rounds},
            {"mean_makespan", total.makespan},
            {"lower_bound", total.lower_bound ? Json(*total.lower_bound) : Json()},
            {"wrong", judged ? Json(total.wrong) : Json()},
            {"median_winner_score", own(total.winner_score)},
            {"best_score", own(series.truth.best_score)},
            {"best_rival_score", own(series.truth.best_rival)},
            {"scope", scope(table, series.config)}}}};
}

std::string series_text(const Table& table, const Series& series) {
  const study::Guarantee& guarantee = series.config.guarantee;
  const Tally total = tally(table, series);
  const auto races = series.races.size();
  const auto whole = [](double number) { return with_commas(std::llround(number)); };
  auto text = fmt::format("{} of {}, by the {} rule\n", counted(races, "race"),
                          counted(table.names.size(), "candidate"), name_of(series.config.rule));
  const auto say = [&](std::string_view label, const std::string& words) { text += labelled(label, words); };

  std::vector<std::string> endings;
  endings.reserve(total.statuses.size());
  for (const auto& [name, count] : total.statuses) endings.push_back(fmt::format("{} {}", with_commas(count), name));
  say("ended", fmt::format("{}", fmt::join(endings, ", ")));
  say("runs", whole(total.runs) + (races == 1 ? ""
                                              : fmt::format(" on average, from {} to {}", with_commas(total.least_runs),
                                                            with_commas(total.most_runs))));
  if (total.lower_bound) {
    say("lower bound", fmt::format("no method with this guarantee averages fewer than {}", whole(*total.lower_bound)));
  }
  say("rounds", whole(total.rounds));
  if (const auto slots = series.options.slots; slots > 1) {
    say("makespan", fmt::format("{} trainings long on {}, {:.2f} times runs / slots; {} trained with look-ahead",
                                whole(total.makespan), counted(slots, "slot"), total.makespan * slots / total.runs,
                                whole(total.runs_trained)));
  }
  if (!total.wins.empty()) {
    const auto [winner, wins] = *std::ranges::max_element(total.wins, {}, [](const auto& item) { return item.second; });
    say("winner", table.names[winner] + (races == 1 ? "" : fmt::format(" most often, in {}", counted(wins, "race"))));
    say("truth", fmt::format("the {}winner's {} is {}, and the table's best is {}", races == 1 ? "" : "median ",
                             criterion_name(guarantee), format_score(guarantee, total.winner_score),
                             format_score(guarantee, series.truth.best_score)));
  }
  if (study::certifies(series.config)) {
    if (races == 1) say("bound", format_score(guarantee, series.races[0].summary.loss_bound, Rounding::up));
    if (const Replayed& race = series.races[0]; races == 1) {
      std::vector<std::string_view> names;
      names.reserve(race.places.size());
      for (const Placing& place : race.places) names.push_back(table.names[place.candidate]);
      if (guarantee.winners > 1 && !names.empty()) say("places", fmt::format("{}", fmt::join(names, "; ")));
      if (race.cheapest) say("cheapest", table.names[race.cheapest->candidate]);
    }
    if (guarantee.top_share > 0) {
      say("top share", fmt::format("competitive with all but {} of the candidates", percent(guarantee.top_share)));
    }
    say("wrong", fmt::format("in {} of {}; {} is allowed", with_commas(total.wrong), counted(races, "race"),
                             percent(1 - guarantee.confidence)));
  }
  return text + scope(table, series.config) + "\n";
}

}  // namespace qrace
