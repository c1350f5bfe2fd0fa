// How the loss depends on each axis of the study.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cmath>
#include <map>

#include "common/base/text.hpp"
#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/plot/markup.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

constexpr std::size_t kMostAxes = 40;
constexpr std::size_t kMostRows = 12;
constexpr std::size_t kLongestKey = 32;
constexpr std::size_t kRanges = 8;
/// The letters that fit side by side under a plot.
constexpr std::size_t kLettersAcross = 54;
constexpr double kHopelessLevel = 20;
constexpr std::uint64_t kRunsForSpread = 8;
constexpr std::array kLineColours{kBlue, kRed, kGreen, kOrange, kPurple, kSky};

struct Row {
  std::string label;
  Box box;
  bool has_front = false;
};

/// A template stands for several values, so its variables are set apart: "conv‹width›".
std::string level_label(const Json& value) {
  auto label = label_of(value);
  boost::replace_all(label, "{", "‹");
  boost::replace_all(label, "}", "›");
  return label;
}

/// The race trains good candidates more often, so only the instances that all have show the field without bias.
std::size_t common_instances(const Digest& digest) {
  return std::max<std::size_t>(1, std::ranges::min(digest.boxes, {}, &Box::runs).runs);
}

/// A row for each value of the axis, or for each range of its values if they are many numbers.
std::vector<Row> rows_of(const Digest& digest, const ParameterColumn& axis, std::size_t instances) {
  const std::size_t unset = axis.levels.front().is_null();
  const std::size_t values = axis.levels.size() - unset;
  const std::size_t groups = axis.is_numeric() && axis.levels.size() > kMostRows ? kRanges : values;
  const auto row_of = [&](std::size_t level) { return level < unset ? 0 : unset + (level - unset) * groups / values; };

  std::vector<Row> rows(unset + groups);
  for (std::size_t first = 0, level = 0; level < axis.levels.size(); ++level) {
    if (row_of(level + 1) == row_of(level)) continue;
    rows[row_of(level)].label =
        level_label(axis.levels[first]) + (first < level ? "–" + level_label(axis.levels[level]) : "");
    first = level + 1;
  }
  std::vector<std::vector<double>> pools(rows.size());
  for (const auto candidate : digest.ranking) {
    auto& pool = pools[row_of(axis.level_of[candidate])];
    const auto losses = std::span(digest.losses[candidate]).first(instances);
    pool.insert(pool.end(), losses.begin(), losses.end());
  }
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row].box = summarise(pools[row]);
  if (const auto front = front_runner(digest.log)) rows[row_of(axis.level_of[*front])].has_front = true;
  return rows;
}

Plot draw_rows(const ParameterColumn& axis, const std::vector<Row>& rows, const Scale& losses) {
  std::vector<std::string> labels;
  std::size_t longest = 0;
  for (const auto& row : rows) {
    labels.push_back(row.label);
    longest = std::max(longest, row.label.size());
  }
  const auto values = category_scale(shortened(axis.key, kLongestKey), labels);
  auto plot = (longest + 1) * rows.size() <= kLettersAcross ? Plot(values, losses) : Plot(losses, values);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& box = rows[i].box;
    plot.box(i, box, rows[i].has_front ? kBlue : kGrey);
    if (box.failed > 0) plot.remark(i, fmt::format("{:.3g}%", std::ceil(1000.0 * box.failed / box.runs) / 10));
  }
  return plot;
}

/// One scale for all the plots, so that their effects can be compared.
Scale shared_scale(const Digest& digest, const std::vector<std::vector<Row>>& tables) {
  std::vector<double> extent;
  for (const auto& rows : tables) {
    for (const auto& [label, box, has_front] : rows) {
      extent.insert(extent.end(), {box.least, box.lower, box.median, box.upper, std::min(box.greatest, box.fence())});
    }
  }
  const double limit = hopeless_from(digest, kHopelessLevel);
  std::erase_if(extent, [&](double loss) { return loss > limit; });
  return loss_scale(digest.log.study, extent);
}

std::string file_stem(std::size_t number, const std::string& key) {
  auto stem = key.substr(0, 60);
  std::ranges::replace_if(stem, [](unsigned char sign) { return !std::isalnum(sign); }, '_');
  return fmt::format("effect-{}-{}", number, stem);
}

}  // namespace

std::vector<Figure> effect_figures(const Digest& digest) {
  std::vector<Figure> figures;
  if (digest.ranking.empty()) return figures;
  const auto instances = common_instances(digest);
  const auto axes = std::span(digest.columns.axes).first(std::min(digest.columns.axes.size(), kMostAxes));
  std::vector<std::vector<Row>> tables;
  for (const auto& axis : axes) tables.push_back(rows_of(digest, axis, instances));
  const auto losses = shared_scale(digest, tables);
  for (const auto& axis : axes) {
    auto& rows = tables[figures.size()];
    auto caption = fmt::format("Quartiles and extremes of every candidate's first {}{}.",
                               instances == 1 ? "training" : counted(instances, "training"),
                               axes.size() > 1 ? ", pooled over the other parameters" : "");
    if (std::ranges::any_of(rows, [](const Row& row) { return row.box.failed > 0; })) {
      caption += " Percentages are of failed runs.";
    }
    if (std::ranges::any_of(rows, [&](const Row& row) { return row.box.greatest > losses.high; })) {
      caption += " An arrow stands for trainings that failed or lie beyond the plot.";
    }
    if (std::ranges::any_of(rows, [](const Row& row) { return row.label.find("‹") != std::string::npos; })) {
      caption += " A ‹name› stands for each value of that parameter.";
    }
    if (front_runner(digest.log)) caption += fmt::format(" Blue holds the {}.", front_title(digest.log));
    if (rows.size() > kMostRows) {
      caption += fmt::format(" Only the best {} of {} values are shown.", kMostRows, with_commas(rows.size()));
      std::ranges::stable_sort(rows, {}, [](const Row& row) { return std::pair(!row.has_front, row.box.median); });
      rows.resize(kMostRows);
    }
    figures.push_back({file_stem(figures.size() + 1, axis.key),
                       (study::maximizes(digest.log.study.config.guarantee) ? "Score by " : "Loss by ") + axis.key,
                       caption, draw_rows(axis, rows, losses)});
  }
  return figures;
}

std::optional<Figure> spread_figure(const Digest& digest) {
  const auto& axes = digest.columns.axes;
  const auto size = std::ranges::find(axes, "train_size", &ParameterColumn::key);
  if (size == axes.end() || !size->is_numeric() || common_instances(digest) < kRunsForSpread) return {};
  std::map<std::string, std::vector<Point>> lines;
  std::vector<double> sizes;
  std::vector<double> spreads;
  for (const auto candidate : digest.ranking) {
    const auto& box = digest.boxes[candidate];
    const auto rest = describe_axes(digest, candidate, &*size);
    if (size->value_of(candidate).is_null() || (lines.size() == kLineColours.size() && !lines.contains(rest))) continue;
    sizes.push_back(size->value_of(candidate));
    spreads.push_back(box.upper - box.lower);
    lines[rest].push_back({sizes.back(), spreads.back()});
  }
  const auto noun = value_name(digest.log.study.config.guarantee);
  Plot plot(fitted_scale("train_size", sizes),
            fitted_scale(fmt::format("Interquartile range of the {}", noun), spreads));
  const auto* colour = kLineColours.begin();
  for (auto& [label, points] : lines) {
    std::ranges::sort(points, {}, &Point::x);
    plot.line(points, {*colour, label});
    plot.dots(points, {*colour++, "", 7});
  }
  return Figure{
      "spread", fmt::format("The spread of the {} against the training size", noun),
      fmt::format("The width of the middle half of each candidate's trainings, with a line for each of the best "
                  "settings of the other parameters, up to {}.",
                  kLineColours.size()),
      std::move(plot)};
}

}  // namespace qrace
