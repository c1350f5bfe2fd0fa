#include "scheduler/report/page/candidate_table.hpp"

#include <cmath>
#include <unordered_map>

#include "scheduler/report/phrases.hpp"
#include "scheduler/report/text_report.hpp"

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

}  // namespace

std::string why_it_left(const Log& log, std::uint32_t candidate) {
  const auto& standing = log.standing.candidates[candidate];
  const auto& guarantee = log.study.config.guarantee;
  const auto fate = fate_name(log, candidate);
  if (fate == "parked") return "parked: poor so far";
  if (fate != "eliminated") return std::string(fate);
  if (!study::certifies(log.study.config)) return "eliminated: in the worse half";
  if (standing.floor == kInfinity) return "eliminated: fails too often";
  if (standing.floor > guarantee.target_loss.value_or(kInfinity)) return "eliminated: floor above the target";
  if (standing.floor >= log.standing.summary.loss_bound) return "eliminated: floor ≥ θ";
  return "eliminated: floor within tolerance";
}

Json candidate_table(const Digest& digest) {
  const auto& log = digest.log;
  const auto& standings = log.standing.candidates;
  TableBuilder table(digest);
  const auto add_losses = [&](std::string_view title, Rounding rounding, const auto& loss_of) {
    table.add(title, true, [&](auto i) { return standings[i].runs ? format_loss(loss_of(i), rounding) : ""; });
  };
  table.add("name", false, [&](auto i) { return log.study.candidates[i].name; });
  table.add("runs", true, [&](auto i) { return std::to_string(standings[i].runs); });
  table.add("failed", true, [&](auto i) { return std::to_string(digest.boxes[i].failed); });
  if (const auto criterion = criterion_name(log.study.config.guarantee); criterion != "median loss") {
    add_losses(criterion, Rounding::nearest, [&](auto i) { return standings[i].score; });
  }
  add_losses("median loss", Rounding::nearest, [&](auto i) { return digest.boxes[i].median; });
  if (study::certifies(log.study.config)) {
    add_losses("ceiling", Rounding::up, [&](auto i) { return standings[i].ceiling; });
    add_losses("floor", Rounding::down, [&](auto i) { return standings[i].floor; });
  }
  table.add("left in round", true,
            [&](auto i) { return fate_name(log, i) == "eliminated" ? std::to_string(standings[i].last_round) : ""; });
  table.add("fate", false, [&](auto i) { return why_it_left(log, i); });
  for (const auto& column : digest.columns.parameters) {
    if (column.levels.size() < 2) continue;
    std::vector<std::string> texts;
    texts.reserve(column.levels.size());
    for (const auto& value : column.levels) texts.push_back(value.is_null() ? "" : describe_value(value));
    table.add(column.key, column.is_numeric(), [&](auto i) { return texts[column.level_of[i]]; });
  }
  return table.take();
}

}  // namespace qrace
