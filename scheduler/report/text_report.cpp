#include "scheduler/report/text_report.hpp"

#include <sstream>

#include "common/base/text.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "scheduler/log/failures.hpp"
#include "scheduler/report/costs.hpp"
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

}  // namespace qrace
