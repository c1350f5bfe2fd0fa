#include "scheduler/report/page/candidate_table.hpp"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "scheduler/report/measures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/rivals.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

class TableBuilder {
 public:
  explicit TableBuilder(const Digest& digest) : order_(digest.ranking) {
    for (std::uint32_t candidate = 0; candidate < digest.boxes.size(); ++candidate) {
      if (digest.boxes[candidate].runs == 0) order_.push_back(candidate);
    }
  }

  void add(std::string_view title, bool numeric, const std::function<std::string(std::uint32_t)>& text_of) {
    std::unordered_map<std::string, std::uint32_t> positions;
    std::vector<std::string_view> texts;
    std::vector<std::uint32_t> cells;
    for (const auto candidate : order_) {
      const auto [entry, is_new] = positions.try_emplace(text_of(candidate), texts.size());
      if (is_new) texts.push_back(entry->first);
      cells.push_back(entry->second);
    }
    columns_.push_back({{"title", title}, {"numeric", numeric}, {"texts", texts}, {"cells", cells}});
  }

  Json take() { return std::move(columns_); }

 private:
  std::vector<std::uint32_t> order_;
  Json columns_ = Json::array();
};

void add_parameters(TableBuilder& table, const Digest& digest) {
  for (const auto& column : digest.columns.parameters) {
    if (column.levels.size() < 2) continue;
    std::vector<std::string> texts;
    texts.reserve(column.levels.size());
    for (const auto& value : column.levels) texts.push_back(value.is_null() ? "" : describe_value(value));
    table.add(column.key, column.is_numeric(), [&](auto i) { return texts[column.level_of[i]]; });
  }
}

void add_measures(TableBuilder& table, const Log& log) {
  if (has_weights(log.study)) {
    table.add("weights", true, [&](auto i) {
      const auto count = log.study.candidates[i].weight_count;
      return count > 0 ? std::to_string(count) : "";
    });
  }
  std::vector<std::uint32_t> all(log.study.candidates.size());
  std::iota(all.begin(), all.end(), 0);
  const auto add = [&](const Measure& measure, int digits) {
    table.add(measure.name, true, [&](auto i) { return format_measure(measure.values[i], digits); });
  };
  add(measure_seconds(log, all), 2);
  for (const auto& metric : measure_metrics(log, all, kMostMetricColumns)) add(metric, kLossDigits);
}

}  // namespace

std::string why_it_left(const Log& log, std::uint32_t candidate) {
  const auto& standing = log.standing.candidates[candidate];
  const auto& guarantee = log.study.config.guarantee;
  if (fate_name(log, candidate) != "eliminated") return {};
  if (!study::certifies(log.study.config)) return "in the worse half";
  if (standing.floor == kInfinity) return "fails too often";
  if (standing.floor > guarantee.target_loss.value_or(kInfinity)) return "misses the target";
  // By the numbers as they are shown, so that rounding cannot make the reason look false.
  const auto shown = [&](double loss, Rounding rounding) {
    return std::strtod(format_loss(loss, rounding, digits_of(guarantee, loss)).c_str(), nullptr);
  };
  const bool is_plain = shown(standing.floor, Rounding::down) >= shown(log.standing.summary.loss_bound, Rounding::up);
  return is_plain ? "cannot beat the bound" : "could gain too little";
}

Json candidate_table(const Digest& digest) {
  const auto& log = digest.log;
  const auto& guarantee = log.study.config.guarantee;
  const auto& standings = log.standing.candidates;
  TableBuilder table(digest);
  const auto add_losses = [&](std::string_view title, Rounding rounding, const auto& loss_of) {
    table.add(title, true, [&](auto i) {
      const double loss = loss_of(i);
      const bool unknown = !standings[i].runs || loss == -kInfinity || (loss == kInfinity && rounding == Rounding::up);
      return unknown ? "" : format_score(guarantee, loss, rounding);
    });
  };
  table.add("name", false, [&](auto i) { return log.study.candidates[i].name; });
  const auto titles = distinctions(log);
  table.add("fate", false, [&](auto i) { return titles.contains(i) ? titles.at(i) : std::string(fate_name(log, i)); });
  if (has_bound(log)) {
    const auto relations = relate(log, digest.losses);
    table.add(fmt::format("beside {}", front_title(log)), false,
              [&](auto i) { return std::string(name_of(relations[i])); });
  }
  add_parameters(table, digest);
  table.add("runs", true, [&](auto i) { return std::to_string(standings[i].runs); });
  table.add("failed", true, [&](auto i) { return std::to_string(digest.boxes[i].failed); });
  const auto criterion = criterion_name(guarantee);
  const auto median = fmt::format("median {}", value_name(guarantee));
  add_losses(median, Rounding::nearest, [&](auto i) { return digest.boxes[i].median; });
  if (criterion != median) add_losses(criterion, Rounding::nearest, [&](auto i) { return standings[i].score; });
  if (study::certifies(log.study.config)) {
    add_losses(criterion + " at worst", Rounding::up, [&](auto i) { return standings[i].ceiling; });
    add_losses(rival_criterion_name(guarantee) + " at best", Rounding::down,
               [&](auto i) { return standings[i].floor; });
  }
  table.add("why it left", false, [&](auto i) { return titles.contains(i) ? "" : why_it_left(log, i); });
  table.add("left in round", true,
            [&](auto i) { return fate_name(log, i) == "eliminated" ? std::to_string(standings[i].last_round) : ""; });
  add_measures(table, log);
  return table.take();
}

}  // namespace qrace
