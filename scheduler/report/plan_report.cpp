#include "scheduler/report/plan_report.hpp"

#include <cmath>

#include "common/base/text.hpp"
#include "scheduler/report/phrases.hpp"

namespace qrace {
namespace {

/// For a grid of this size, the plan also shows what a sample would cost.
constexpr std::size_t kWorthSampling = 1000;

/// Divides the distance from 1.
double nearer_to_one(double probability, double factor) { return 1 - (1 - probability) / factor; }

std::string whole(double number) { return std::isfinite(number) ? with_commas(std::llround(number)) : "no limit"; }

std::string row_text(const PlanRow& row) {
  const auto& [change, runs, lower] = row;
  auto text = fmt::format("  {:<44}{:>11}{:>13}{:>15}", change.empty() ? "this study" : change, with_commas(runs.least),
                          (runs.likely_is_more ? "> " : "") + with_commas(runs.likely),
                          runs.most ? with_commas(*runs.most) : "no limit");
  if (lower) text += fmt::format("   {} to {}", whole(lower->easiest), whole(lower->hardest));
  return text + "\n";
}

Json row_json(const PlanRow& row) {
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  const auto& lower = row.lower_bounds;
  return {{"least", row.runs.least},
          {"likely", row.runs.likely},
          {"likely_is_more", row.runs.likely_is_more},
          {"most", or_null(row.runs.most)},
          {"most_each", or_null(row.runs.most_each)},
          {"lower_bound", lower ? Json{{"easiest", lower->easiest}, {"hardest", lower->hardest}} : Json()}};
}

}  // namespace

std::vector<PlanRow> plan_rows(const study::Study& study) {
  std::set<double> noises;
  for (const auto& candidate : study.candidates) noises.insert(candidate.usual_noise);
  std::vector<PlanRow> rows;
  const auto add = [&](std::string change, const study::Guarantee& guarantee) {
    study::RaceConfig config = study.config;
    config.guarantee = guarantee;
    config.proposals = study.groups[0].places;
    if (guarantee.top_share > 0 && study.config.guarantee.top_share == 0) config.proposals = study::kUsualProposals;
    try {
      rows.push_back({std::move(change), forecast(config, study.groups[0].space, noises),
                      lower_bounds(config, study.candidates.size())});
    } catch (const SettingError&) {
      return;  // These tighter terms would take more candidates than a race may have.
    }
  };
  const study::Guarantee& given = study.config.guarantee;
  add("", given);
  if (!study::certifies(study.config)) return rows;

  if (given.top_share > 0) {
    study::Guarantee wider = given;
    wider.top_share /= 10;
    add(fmt::format("top_share = {:.12g}", wider.top_share), wider);
  } else if (given.winners == 1 && given.cheapest.empty() && study.candidates.size() >= kWorthSampling) {
    study::Guarantee sampled = given;
    sampled.top_share = study::kUsualTopShare;
    add(fmt::format("top_share = {} (weaker)", sampled.top_share), sampled);
  }
  study::Guarantee surer = given;
  surer.confidence = nearer_to_one(given.confidence, 5);
  add(fmt::format("confidence = {:.12g}", surer.confidence), surer);
  if (given.tolerance > 0) {
    study::Guarantee closer = given;
    closer.tolerance /= 2;
    add(fmt::format("tolerance = {:.12g}", closer.tolerance), closer);
  }
  if (study::by_quantile(given) && given.rival_quantile > given.quantile) {
    study::Guarantee fairer = given;
    fairer.rival_quantile = (given.quantile + given.rival_quantile) / 2;
    add(fmt::format("rival_quantile = {:.12g}", fairer.rival_quantile), fairer);
  }
  if (study::by_quantile(given) && given.quantile >= 0.5) {
    study::Guarantee safer = given;
    safer.quantile = nearer_to_one(given.quantile, 2);
    safer.rival_quantile = nearer_to_one(given.rival_quantile, 2);
    add(fmt::format("quantile = {:.6g}, rival_quantile = {:.6g}", safer.quantile, safer.rival_quantile), safer);
  }
  return rows;
}

Json plan_json(const study::Study& study, const std::vector<PlanRow>& rows) {
  auto tighter = Json::array();
  for (const PlanRow& row : std::span(rows).subspan(1)) {
    tighter.push_back({{"change", row.change}, {"runs", row_json(row)}});
  }
  return {{"candidates", study.candidates.size()},
          {"space", std::isinf(study.groups[0].space) ? Json() : canonical_number(study.groups[0].space)},
          {"proposals", study.groups[0].places},
          {"guarantee", study.settings.at("guarantee")},
          {"race", study.settings.at("race")},
          {"runs", row_json(rows[0])},
          {"tighter", std::move(tighter)}};
}

std::string plan_text(const study::Study& study, const std::vector<PlanRow>& rows) {
  const study::RaceConfig& config = study.config;
  auto text = fmt::format("{}: {}, raced on the {} by the {} rule", study.file.string(),
                          counted(study.candidates.size(), "candidate"), criterion_name(config.guarantee),
                          name_of(config.rule));
  if (!study::certifies(config)) {
    return text + fmt::format("\nIt takes {}, and certifies nothing.\n", counted(rows[0].runs.least, "training"));
  }
  text += fmt::format(", at {} confidence\n", percent(config.guarantee.confidence));
  const study::Group& group = study.groups[0];
  if (config.guarantee.top_share > 0) {
    text += fmt::format("They stand for {}, and the winner will be competitive with all but {} of it.\n",
                        std::isinf(group.space) ? "a space that cannot be listed" : "a space of " + whole(group.space),
                        percent(config.guarantee.top_share));
  }
  if (group.places > 0) text += fmt::format("A surrogate will add {}.\n", counted(group.places, "proposal"));
  text += fmt::format("\n  {:<44}{:>11}{:>13}{:>15}{}\n", "trainings", "least", "likely", "most",
                      rows[0].lower_bounds ? "   lower bound" : "");
  for (const PlanRow& row : rows) text += row_text(row);
  text += "\n\"likely\" is simulated for a few candidates near the best and the rest plainly worse";
  text += config.guarantee.loss_cap ? ", at a third of the cap.\n" : "; near-ties cost more.\n";
  if (rows[0].lower_bounds) {
    text += "\"lower bound\" is what any method needs on average, if rivals are hopeless, and if they just miss.\n";
  }
  if (!rows[0].runs.most) text += "These terms do not limit the race's length: give `qrace run` a --max-runs.\n";
  return text;
}

}  // namespace qrace
