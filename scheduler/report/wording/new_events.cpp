#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "common/study/metric.hpp"
#include "common/study/sizes.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "scheduler/confirmation/data_summary.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/wording/parts.hpp"

namespace qrace::wording {
namespace {

constexpr const char* kLabel = "new events";

std::string as_sentence(std::string text) {
  text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text + '.';
}

/// What the bound is about, beyond the plain metric.
std::string provisos(const Facts& facts, const ConfirmationPlan& plan, const NewEvents& found) {
  const auto metric = study::raced_metric(facts.log.study.settings.at("data"));
  const auto estimate = format_score(facts.guarantee, found.estimate);
  auto text = fmt::format("The hold-out's own estimate is {}", estimate);
  if (!plan.terms.empty()) {
    const bool is_rooted = metric.loss.ends_with("rmse");
    text =
        fmt::format("The bound caps one event's {} at {}; uncapped, the estimate is {}",
                    is_rooted || metric.kind == study::MetricSpec::Kind::bias ? "error" : "loss",
                    format_loss(is_rooted ? std::sqrt(plan.terms[0]) : plan.terms[0], Rounding::nearest, 3), estimate);
  }
  if (const auto weight = data_summary(facts.log).value().max_weight) {
    text += fmt::format(". No event is taken to weigh more than {:.4g}", *weight);
  }
  return text;
}

Statement confirmed(const Facts& facts, const Confirmation& confirmation) {
  const auto& guarantee = facts.guarantee;
  const NewEvents found = judge_confirmation(guarantee, confirmation);
  const auto trainings = counted(confirmation.plan.trainings, "more training");
  const auto events = counted(data_summary(facts.log).value().independent_events, "hold-out event");
  if (found.bound == kInfinity) {
    const auto text =
        found.failed >= confirmation.plan.rank
            ? fmt::format("nothing is proven for new events, since {} of {} failed", found.failed, trainings)
            : fmt::format("nothing is proven for new events, since {} are too few for this metric", events);
    return {kLabel, text, as_sentence(text)};
  }
  const auto claim = fmt::format(
      "on new events from the same source, at least {} of its trainings have their {} at {} or {}",
      percent(guarantee.quantile), study::describe_metric(study::raced_metric(facts.log.study.settings.at("data"))),
      format_score(guarantee, found.bound, Rounding::up), study::maximizes(guarantee) ? "more" : "less");
  const auto basis =
      confirmation.is_first
          ? fmt::format("at {} confidence, from {} on {} that had no part in the race", percent(guarantee.confidence),
                        trainings, events)
          : fmt::format("not proven: it is from {} on {} that an earlier winner had used", trainings, events);
  const auto text = fmt::format("{} ({}). {}", claim, basis, provisos(facts, confirmation.plan, found));
  return {kLabel, text, as_sentence(text)};
}

std::string what_would_help(const Facts& facts, Obstacle obstacle) {
  const auto data = data_summary(facts.log);
  if (obstacle == Obstacle::none) return ". Run the same command again to finish the winner's confirmation";
  if (obstacle == Obstacle::not_asked)
    return ". Set confirm_runs, and run again, to confirm the winner on the hold-out";
  if (obstacle != Obstacle::small_holdout) return {};
  return fmt::format(". A confirmation needs {} independent events in the hold-out, which has {}: see holdout_size",
                     study::kLeastHoldout, with_commas(data.value().independent_events));
}

Statement unconfirmed(const Facts& facts) {
  const auto obstacle = confirmation_obstacle(facts.log, facts.summary);
  const Json& table = facts.log.study.settings.at("data");
  std::string text =
      "the bound is about the events that the trainer scored on, which qrace has not seen; others may "
      "give another result";
  if (table.contains("test_size") && is_scored(facts.log, *facts.front)) {
    const auto data = data_summary(facts.log);
    text = fmt::format("the bound is about this study's {}; others may give another result",
                       counted(data ? data->test_events : table["test_size"].get<std::size_t>(), "test event"));
  }
  return {kLabel, "not confirmed: " + text + what_would_help(facts, obstacle), as_sentence(text)};
}

struct Comparison {
  std::string text;
  bool baseline_wins = false;
};

std::optional<Comparison> compare_with_baseline(const Facts& facts) {
  const auto data = data_summary(facts.log);
  if (!facts.front || !data || !data->baseline || !is_scored(facts.log, *facts.front)) return {};
  auto losses = facts.losses[*facts.front];
  if (losses.empty()) return {};
  const auto median = losses.begin() + (std::ssize(losses) - 1) / 2;
  std::ranges::nth_element(losses, median);
  return Comparison{fmt::format("{} gives {} on the test events, and the {}'s median training {}", data->baseline->name,
                                format_score(facts.guarantee, data->baseline->loss), front_title(facts.log),
                                format_score(facts.guarantee, *median)),
                    data->baseline->loss <= *median};
}

}  // namespace

MaybeStatement new_events(const Facts& facts) {
  if (!facts.front) return {};
  const auto confirmation = find_confirmation(facts.log, *facts.front);
  if (is_final(facts.summary.status) && confirmation && confirmation->is_complete())
    return confirmed(facts, *confirmation);
  if (!has_bound(facts.log)) return {};
  return unconfirmed(facts);
}

MaybeStatement baseline(const Facts& facts) {
  const auto comparison = compare_with_baseline(facts);
  if (!comparison || comparison->baseline_wins) return {};
  return Statement{"baseline", comparison->text};
}

MaybeCaution baseline_wins(const Facts& facts) {
  const auto comparison = compare_with_baseline(facts);
  if (!comparison || !comparison->baseline_wins) return {};
  return "a plain formula does at least as well: " + comparison->text;
}

}  // namespace qrace::wording
