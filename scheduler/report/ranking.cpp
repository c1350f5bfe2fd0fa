// The best candidates as a table, for the terminal and as JSON.
#include <algorithm>
#include <cmath>
#include <functional>

#include "common/base/text.hpp"
#include "scheduler/report/measures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/rivals.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

constexpr std::size_t kMostMetricColumns = 3;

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
  for (const auto& run : log.runs) {
    failed[run.run.candidate] += is_counted(log, run) && run.ending != protocol::Ending::trained;
  }
  return failed;
}

/// Lines that grow by a column at a time. A column with nothing in it is left out.
class TextTable {
 public:
  enum class Align { left, right };

  explicit TextTable(std::size_t rows) : lines_(rows + 1) {}

  void add(std::string_view title, Align align, const std::function<std::string(std::size_t)>& cell_of) {
    std::vector<std::string> cells{std::string(title)};
    while (cells.size() < lines_.size()) cells.push_back(cell_of(cells.size() - 1));
    if (std::ranges::count(cells, "") + 1 == std::ssize(cells)) return;
    const auto width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      lines_[i] += align == Align::left ? fmt::format("  {:<{}}", cells[i], width)
                                        : fmt::format("  {:>{}}", cells[i].empty() ? "-" : cells[i], width);
    }
  }

  std::string text() const {
    std::string all;
    for (const auto& line : lines_) all += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    return all;
  }

 private:
  std::vector<std::string> lines_;
};

}  // namespace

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
  const auto candidate = [&](std::size_t row) -> const auto& { return log.study.candidates[order[row]]; };
  const auto standing = [&](std::size_t row) -> const auto& { return log.standing.candidates[order[row]]; };

  const auto titles = distinctions(log);

  using enum TextTable::Align;
  TextTable table(order.size());
  table.add("name", left, [&](auto row) { return candidate(row).name; });
  table.add("fate", left, [&](auto row) {
    if (titles.contains(order[row])) return titles.at(order[row]);
    const auto relation = relations[order[row]];
    const auto fate = fate_name(log, order[row]);
    const bool is_telling = is_final(log.standing.summary.status) && relation != Relation::none && fate == "eliminated";
    return std::string(is_telling ? name_of(relation) : fate);
  });
  table.add("runs", right, [&](auto row) { return with_commas(standing(row).runs); });
  table.add("failed", right, [&](auto row) { return failed[order[row]] ? with_commas(failed[order[row]]) : ""; });
  table.add(criterion_name(guarantee), right, [&](auto row) {
    return standing(row).score < kInfinity ? format_score(guarantee, standing(row).score) : "fails";
  });
  table.add("bound", right, [&](auto row) {
    if (has_bound(log) && row == 0) return format_bound(log);
    return standing(row).ceiling < kInfinity ? format_score(guarantee, standing(row).ceiling, Rounding::up) : "";
  });
  table.add("weights", right,
            [&](auto row) { return candidate(row).weight_count > 0 ? with_commas(candidate(row).weight_count) : ""; });
  const auto add_measure = [&](const Measure& measure, int digits) {
    table.add(measure.name, right, [&](auto row) { return format_measure(measure.values[row], digits); });
  };
  add_measure(measure_seconds(log, order), 2);
  for (const auto& metric : measure_metrics(log, order, kMostMetricColumns)) add_measure(metric, kLossDigits);
  table.add("what differs", left, [&](auto row) { return describe_parameters(parameters[row]); });
  return table.text() + sampling_caveat(log) + "\n";
}

Json ranking_json(const Log& log, std::size_t count) {
  const auto order = best(log, count);
  const auto failed = failed_runs(log);
  const auto relations = relate(log, counted_losses(log));
  const auto seconds = measure_seconds(log, order);
  const auto metrics = measure_metrics(log, order, log.metrics.size());
  const auto own = [&](double loss) { return study::oriented(log.study.config.guarantee, loss); };
  auto rows = Json::array();
  for (const auto index : order) {
    const auto& candidate = log.study.candidates[index];
    const auto& standing = log.standing.candidates[index];
    auto medians = Json::object();
    for (const auto& [name, values] : metrics) {
      if (!std::isnan(values[rows.size()])) medians[name] = values[rows.size()];
    }
    rows.push_back({{"name", candidate.name},
                    {"parameters", Json::parse(candidate.parameters)},
                    {"runs", standing.runs},
                    {"failed", failed[index]},
                    {"score", own(standing.score)},
                    {"ceiling", own(standing.ceiling)},
                    {"floor", own(standing.floor)},
                    {"fate", fate_name(log, index)},
                    {"relation", relations[index] == Relation::none ? Json() : Json(name_of(relations[index]))},
                    {"weights", candidate.weight_count > 0 ? Json(candidate.weight_count) : Json()},
                    {"seconds", seconds.values[rows.size()]},
                    {"metrics", medians}});
  }
  return rows;
}

}  // namespace qrace
