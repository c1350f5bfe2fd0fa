// What the race cost, and how well it used its workers.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "common/base/text.hpp"
#include "scheduler/report/costs.hpp"
#include "scheduler/report/figures/figures.hpp"

namespace qrace {
namespace {

constexpr std::size_t kBins = 80;

struct TimeUnit {
  double seconds;
  std::string_view name;
};

TimeUnit unit_for(double seconds) {
  if (seconds > 3 * 3600) return {3600, "h"};
  return seconds > 300 ? TimeUnit{60, "min"} : TimeUnit{1, "s"};
}

/// Seconds of something in each of equal stretches of the race's time.
class Timeline {
 public:
  explicit Timeline(double seconds) : width_(seconds / kBins) {}

  void add(double from, double to, double weight) {
    const bool inside = from >= 0 && from < to && from < kBins * width_;
    if (!inside) return;
    for (auto bin = static_cast<std::size_t>(from / width_); bin < kBins && bin * width_ < to; ++bin) {
      amounts_[bin] += weight * (std::min(to, (bin + 1) * width_) - std::max(from, bin * width_));
    }
  }

  double total() const { return std::accumulate(amounts_.begin(), amounts_.end(), 0.0); }

  std::vector<Point> percent_of(const Timeline& whole, TimeUnit unit) const {
    std::vector<Point> points;
    for (std::size_t bin = 0; bin <= kBins; ++bin) {
      // A run is logged when its result arrives, so two runs of one slot can seem to overlap.
      const double share = bin < kBins ? std::min(1.0, amounts_[bin] / whole.amounts_[bin]) : 0;
      points.push_back({bin * width_ / unit.seconds, 100 * share});
    }
    return points;
  }

 private:
  double width_;
  std::array<double, kBins> amounts_{};
};

}  // namespace

std::optional<Figure> cost_figure(const Digest& digest) {
  const auto& summary = digest.log.standing.summary;
  std::vector<std::string> labels{is_final(summary.status) ? "this race" : "this race so far"};
  std::vector<std::uint64_t> runs{summary.runs};
  for (const auto& cost : other_costs(digest.log)) {
    labels.push_back(describe_procedure(cost));
    runs.push_back(cost.runs);
  }
  Plot plot(count_scale("Trainings", 1.05 * std::ranges::max(runs)), category_scale("", labels));
  for (std::size_t row = 0; row < runs.size(); ++row) {
    plot.bar(row, runs[row], row == 0 ? kBlue : kGrey);
    plot.remark(row, with_commas(runs[row]));
  }
  auto caption = cost_sentence(digest.log) + ".";
  if (digest.log.runs.size() > summary.runs) {
    caption += fmt::format(" Workers finished {} more, which the race has not counted.",
                           with_commas(digest.log.runs.size() - summary.runs));
  }
  return Figure{"cost", "Trainings used", caption, std::move(plot)};
}

std::optional<Figure> utilisation_figure(const Digest& digest) {
  const auto& log = digest.log;
  std::vector<double> begins{0};
  for (const auto& start : log.starts) begins.push_back(begins.back() + start.seconds);
  const double seconds = begins.back();
  if (log.runs.empty() || !std::isnormal(seconds) || seconds < 0) return {};

  Timeline offered(seconds);
  Timeline busy(seconds);
  Timeline useful(seconds);
  for (std::size_t i = 0; i < log.starts.size(); ++i) offered.add(begins[i], begins[i + 1], log.starts[i].slots);
  for (const auto& run : log.runs) {
    if (run.start >= log.starts.size()) continue;
    const double end = begins[run.start] + run.finished_at;
    const double begin = std::max(begins[run.start], end - run.seconds);
    busy.add(begin, end, 1);
    if (is_counted(log, run)) useful.add(begin, end, 1);
  }
  const auto unit = unit_for(seconds);
  Plot plot(linear_scale(fmt::format("Time racing ({})", unit.name), 0, seconds / unit.seconds),
            linear_scale("Training slots in use (%)", 0, 108));
  if (busy.total() > useful.total()) plot.steps(busy.percent_of(offered, unit), {kOrange, "with look-ahead", 1.4});
  plot.area(useful.percent_of(offered, unit), {kBlue, "counted trainings"});
  for (std::size_t i = 1; i < log.starts.size(); ++i) {
    plot.vertical_rule(begins[i] / unit.seconds, {kInk, i == 1 ? "resumed" : "", 1, true});
  }
  return Figure{
      "utilisation", "Worker utilisation",
      fmt::format("Counted trainings filled {:.0f}% of the workers' time, and look-ahead that was not counted "
                  "{:.0f}%. The rest went on loading, waiting and unfinished trainings.",
                  100 * useful.total() / offered.total(), 100 * (busy.total() - useful.total()) / offered.total()),
      std::move(plot)};
}

}  // namespace qrace
