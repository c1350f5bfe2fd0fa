#include "scheduler/report/text_report.hpp"

#include <algorithm>
#include <sstream>

#include "common/base/text.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "scheduler/log/failures.hpp"
#include "scheduler/report/costs.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/rivals.hpp"
#include "scheduler/report/search_json.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

constexpr std::size_t kPageWidth = 110;
constexpr std::size_t kIndent = 15;

std::string wrapped(const std::string& text) {
  std::string lines;
  std::size_t column = kIndent;
  std::istringstream words(text);
  for (std::string word; words >> word; column += word.size()) {
    if (column + 1 + word.size() > kPageWidth && column > kIndent) {
      lines += "\n" + std::string(column = kIndent, ' ');
    } else if (!lines.empty()) {
      lines += ' ';
      ++column;
    }
    lines += word;
  }
  return lines;
}

std::vector<std::uint32_t> best(const Log& log, std::size_t count) {
  auto order = rank_candidates(log);
  order.resize(std::min(order.size(), count));
  return order;
}

/// Each candidate's parameters, without those that all of them share.
std::vector<Json> telling_parameters(const Log& log, const std::vector<std::uint32_t>& candidates) {
  std::vector<Json> rows;
  rows.reserve(candidates.size());
  for (const auto index : candidates) rows.push_back(Json::parse(log.study.candidates[index].parameters));
  if (rows.size() < 2) return rows;
  const Json first = rows.front();
  for (const auto& item : first.items()) {
    if (std::ranges::all_of(rows, [&](const Json& row) { return row.value(item.key(), Json()) == item.value(); })) {
      for (auto& row : rows) row.erase(item.key());
    }
  }
  return rows;
}

std::vector<std::uint32_t> failed_runs(const Log& log) {
  std::vector<std::uint32_t> failed(log.study.candidates.size());
  for (const auto& run : log.runs)
    failed[run.run.candidate] += is_counted(log, run) && run.ending != protocol::Ending::trained;
  return failed;
}

std::string text_of(const Verdict& verdict) {
  auto text = verdict.headline + "\n";
  for (const auto& line : verdict.lines()) text += labelled(line.label, line.text);
  return text;
}

}  // namespace

std::string labelled(std::string_view label, const std::string& text) {
  return fmt::format("  {:<{}}{}\n", label, kIndent - 2, wrapped(text));
}

std::string verdict_text(const Log& log) { return text_of(word_verdict(log)); }

std::string_view fate_name(const Log& log, std::uint32_t candidate) {
  const auto fate = log.standing.candidates[candidate].fate;
  if (!is_final(log.standing.summary.status)) return name_of(fate);
  // The winner is eliminated too, in that it needs no more runs.
  if (front_runner(log) == candidate) return "winner";
  return fate == Fate::eliminated ? "eliminated" : "finished";
}

std::vector<std::uint32_t> rank_candidates(const Log& log) {
  const auto& candidates = log.standing.candidates;
  const auto front = front_runner(log);
  std::vector<std::uint32_t> order;
  for (std::uint32_t index = 0; index < candidates.size(); ++index) {
    if (candidates[index].runs > 0) order.push_back(index);
  }
  std::ranges::stable_sort(order, {}, [&](std::uint32_t index) {
    return std::tuple(front != index, candidates[index].ceiling, candidates[index].score);
  });
  return order;
}

std::string ranking_text(const Log& log, std::size_t count) {
  const auto order = best(log, count);
  if (order.empty()) return {};
  const auto& guarantee = log.study.config.guarantee;
  const auto parameters = telling_parameters(log, order);
  const auto failed = failed_runs(log);
  const auto relations = relate(log, counted_losses(log));
  std::size_t width = 4;
  for (const auto index : order) width = std::max(width, log.study.candidates[index].name.size());
  const auto row = [&](const auto&... cells) {
    return fmt::format("  {1:<{0}} {2:>7} {3:>7} {4:>13} {5:>10}  {6:<13} {7}\n", width, cells...);
  };

  auto text = row("name", "runs", "failed", criterion_name(guarantee), "bound", "fate", "what differs");
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto& standing = log.standing.candidates[order[i]];
    const auto relation = relations[order[i]];
    const bool related = is_final(log.standing.summary.status) && relation != Relation::none;
    text += row(log.study.candidates[order[i]].name, with_commas(standing.runs), with_commas(failed[order[i]]),
                format_score(guarantee, standing.score),
                standing.ceiling < kInfinity ? format_score(guarantee, standing.ceiling, Rounding::up) : "-",
                related ? name_of(relation) : fate_name(log, order[i]), describe_parameters(parameters[i]));
  }
  return text + sampling_caveat(log) + "\n";
}

std::string report_text(const Log& log, std::size_t count) {
  const auto verdict = word_verdict(log);
  auto text = text_of(verdict) + labelled("cost", cost_sentence(log));
  if (is_final(log.standing.summary.status)) text += labelled("to cite", verdict.citation);
  return text + "\n" + ranking_text(log, count);
}

// JSON has no infinity, and prints one as null.
Json race_json(const Log& log) {
  const auto& summary = log.standing.summary;
  const auto& guarantee = log.study.config.guarantee;
  const auto front = front_runner(log);
  const auto* winner = front ? &log.study.candidates[*front] : nullptr;
  const auto verdict = word_verdict(log);
  auto statements = Json::array();
  for (const auto& statement : verdict.statements) {
    statements.push_back({{"label", statement.label}, {"text", statement.text}});
  }
  Json json{{"status", name_of(summary.status)},
            {"winner", winner ? Json(winner->name) : Json()},
            {"parameters", winner ? Json::parse(winner->parameters) : Json()},
            {"loss_bound", study::oriented(guarantee, summary.loss_bound)},
            {"floor", study::oriented(guarantee, summary.floor)},
            {"new_events", new_events_json(log)},
            {"runs", summary.runs},
            {"runs_trained", log.runs.size()},
            {"rounds", summary.rounds},
            {"candidates", log.study.candidates.size()},
            {"survivors", summary.survivors},
            {"parked", summary.parked},
            {"headline", verdict.headline},
            {"statements", statements},
            {"cautions", verdict.cautions},
            {"citation", verdict.citation},
            {"guarantee", log.study.settings.at("guarantee")}};
  auto& crashed = json["crashed"] = Json::array();
  for (const auto& left_out : crashed_candidates(log)) {
    const auto& candidate = log.study.candidates[left_out.candidate];
    crashed.push_back(
        {{"name", candidate.name}, {"parameters", Json::parse(candidate.parameters)}, {"cause", left_out.cause}});
  }
  json.update(search_json(log));
  return json;
}

Json ranking_json(const Log& log, std::size_t count) {
  const auto failed = failed_runs(log);
  const auto relations = relate(log, counted_losses(log));
  const auto own = [&](double loss) { return study::oriented(log.study.config.guarantee, loss); };
  auto rows = Json::array();
  for (const auto index : best(log, count)) {
    const auto& candidate = log.study.candidates[index];
    const auto& standing = log.standing.candidates[index];
    rows.push_back({{"name", candidate.name},
                    {"parameters", Json::parse(candidate.parameters)},
                    {"runs", standing.runs},
                    {"failed", failed[index]},
                    {"score", own(standing.score)},
                    {"ceiling", own(standing.ceiling)},
                    {"floor", own(standing.floor)},
                    {"fate", fate_name(log, index)},
                    {"relation", relations[index] == Relation::none ? Json() : Json(name_of(relations[index]))}});
  }
  return rows;
}

}  // namespace qrace
