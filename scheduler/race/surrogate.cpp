#include "scheduler/race/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <string>

#include "common/base/run.hpp"

// A model is a sum of shallow trees with random thresholds, boosted on the ranks of the losses. Ranks make it blind to
// the size of outliers, and trees to each axis's scale. Several models, each fitted to a part of the points, propose in
// turn, so that one lucky training does not draw all proposals to itself.
namespace qrace {
namespace {

constexpr int kModels = 12;
/// The share of the points that each is fitted to.
constexpr double kKept = 0.7;
constexpr int kTrees = 40;
constexpr int kDepth = 4;
constexpr double kLearningRate = 0.375;
/// A leaf's value is shrunk as if it had this many more points, all predicted well.
constexpr double kShrinkage = 3;
/// A mark lies this far from the mean rank towards the worst.
constexpr double kTailWeight = 0.4;
/// The target is ln(mark + this), which spreads the best apart.
constexpr double kTopShare = 0.05;
/// What is beyond these limits is left out of the fit: the rarest texts, and the worst points.
constexpr std::size_t kMostTexts = 200;
constexpr std::size_t kMostPoints = 5000;

using Column = std::vector<float>;

/// One column for each key with numbers, and one for each of the commonest other values.
std::vector<Column> encode(std::span<const Json* const> points, std::size_t tried) {
  std::map<std::string, Column> numbers;
  std::map<std::pair<std::string, Json>, std::size_t> counts;
  for (std::size_t row = 0; row < points.size(); ++row) {
    for (const auto& item : points[row]->items()) {
      if (item.value().is_number()) {
        auto& column =
            numbers.try_emplace(item.key(), points.size(), std::numeric_limits<float>::lowest()).first->second;
        column[row] = item.value().get<float>();
      } else if (row < tried) {
        ++counts[{item.key(), item.value()}];
      }
    }
  }
  std::vector<std::pair<std::pair<std::string, Json>, std::size_t>> texts(counts.begin(), counts.end());
  std::ranges::stable_sort(texts, std::greater(), [](const auto& text) { return text.second; });
  texts.resize(std::min(texts.size(), kMostTexts));

  std::vector<Column> columns;
  columns.reserve(numbers.size());
  for (auto& [key, column] : numbers) columns.push_back(std::move(column));
  for (const auto& [text, count] : texts) {
    if (count < 2) break;
    Column& column = columns.emplace_back(points.size());
    for (std::size_t row = 0; row < points.size(); ++row) {
      const auto found = points[row]->find(text.first);
      column[row] = found != points[row]->end() && *found == text.second ? 1 : 0;
    }
  }
  return columns;
}

/// What is known of the tried points.
struct Marks {
  std::vector<double> targets;
  std::vector<double> weights;
};

/// A loss's rank is the share of all first losses that are below it. A candidate's mark goes mostly by its mean rank:
/// its score grows with its runs, and would favour those that have had only one.
Marks marks_of(std::span<const std::span<const double>> losses) {
  std::vector<double> firsts;
  for (const auto own : losses) firsts.push_back(own.empty() ? kInfinity : own.front());
  std::ranges::sort(firsts);
  const auto share_below = [&](double loss) {
    const auto ties = std::ranges::equal_range(firsts, loss);
    return (static_cast<double>(ties.begin() - firsts.begin()) + static_cast<double>(ties.size()) / 2) / firsts.size();
  };
  Marks marks;
  for (const auto own : losses) {
    double mean = own.empty() ? 1 : 0;
    for (const double loss : own) mean += share_below(loss) / own.size();
    const double worst = own.empty() ? 1 : share_below(std::ranges::max(own));
    marks.targets.push_back(1 + std::log(std::lerp(mean, worst, kTailWeight) + kTopShare));
    marks.weights.push_back(std::sqrt(std::max<double>(1, own.size())));
  }
  return marks;
}

class Booster {
 public:
  /// The first rows of `columns` have `marks`, and the other `untried` are predicted.
  Booster(std::span<const Column> columns, const Marks& marks, std::size_t untried, Seed seed)
      : columns_(columns), weights_(marks.weights), values_(marks.targets), random_(seed) {
    values_.resize(weights_.size() + untried);
  }

  /// The positions among the untried, the most promising first.
  std::vector<std::uint32_t> rank() && {
    std::vector<std::uint32_t> rows(values_.size());
    std::iota(rows.begin(), rows.end(), 0);
    const Rows tried = Rows(rows).first(weights_.size());
    const Rows untried = Rows(rows).subspan(tried.size());
    const auto kept = static_cast<std::size_t>(std::ceil(kKept * tried.size()));
    random_.sample_to_front(tried, kept);
    for (int tree = 0; tree < kTrees; ++tree) grow(tried.first(kept), untried, kDepth);
    random_.sample_to_front(untried, untried.size());
    std::ranges::stable_sort(untried, std::greater(), [&](std::uint32_t row) { return values_[row]; });
    for (auto& row : untried) row -= tried.size();
    return {untried.begin(), untried.end()};
  }

 private:
  using Rows = std::span<std::uint32_t>;

  void grow(Rows tried, Rows untried, int depth) {
    double sum = 0;
    double size = 0;
    for (const auto row : tried) {
      sum += weights_[row] * values_[row];
      size += weights_[row];
    }
    const auto gain = [](double part, double count) { return part * part / (count + kShrinkage); };
    double best = gain(sum, size);
    const Column* chosen = nullptr;
    float threshold = 0;
    for (const Column& column : columns_.first(depth > 0 && tried.size() > 1 ? columns_.size() : 0)) {
      const float value = column[tried[random_.below(tried.size())]];
      const float cut = random_.below(2) ? value : std::nextafter(value, -std::numeric_limits<float>::infinity());
      double left = 0;
      double count = 0;
      for (const auto row : tried) {
        const double in = column[row] <= cut ? weights_[row] : 0;
        left += in * values_[row];
        count += in;
      }
      if (const double total = gain(left, count) + gain(sum - left, size - count);
          count > 0 && count < size && total > best) {
        best = total;
        chosen = &column;
        threshold = cut;
      }
    }
    if (chosen == nullptr) {
      for (const Rows rows : {tried, untried}) {
        for (const auto row : rows) values_[row] -= kLearningRate * sum / (size + kShrinkage);
      }
      return;
    }
    const auto split_at = [&](Rows rows) -> std::size_t {
      return std::ranges::partition(rows, [&](auto row) { return (*chosen)[row] <= threshold; }).begin() - rows.begin();
    };
    const auto tried_left = split_at(tried);
    const auto untried_left = split_at(untried);
    grow(tried.first(tried_left), untried.first(untried_left), depth - 1);
    grow(tried.subspan(tried_left), untried.subspan(untried_left), depth - 1);
  }

  std::span<const Column> columns_;
  std::span<const double> weights_;
  std::vector<double> values_;  ///< Each row's target, or 0, less its prediction.
  Random random_;
};

}  // namespace

std::vector<std::uint32_t> rank_by_promise(std::span<const Json* const> tried,
                                           std::span<const std::span<const double>> losses,
                                           std::span<const Json* const> untried, Seed seed) {
  const Marks all = marks_of(losses);
  std::vector<std::uint32_t> best(tried.size());
  std::iota(best.begin(), best.end(), 0);
  std::ranges::stable_sort(best, {}, [&](std::uint32_t j) { return all.targets[j]; });
  best.resize(std::min(best.size(), kMostPoints));
  std::vector<const Json*> points;
  Marks marks;
  for (const auto j : best) {
    points.push_back(tried[j]);
    marks.targets.push_back(all.targets[j]);
    marks.weights.push_back(all.weights[j]);
  }
  points.insert(points.end(), untried.begin(), untried.end());
  const auto columns = encode(points, best.size());

  std::vector<std::vector<std::uint32_t>> rankings(kModels);
  for (int model = 0; model < kModels; ++model)
    rankings[model] = Booster(columns, marks, untried.size(), split(seed, model)).rank();
  std::vector<std::uint32_t> order;
  std::vector<bool> taken(untried.size());
  for (std::size_t place = 0; place < untried.size(); ++place) {
    for (const auto& ranking : rankings) {
      if (!taken[ranking[place]]) order.push_back(ranking[place]);
      taken[ranking[place]] = true;
    }
  }
  return order;
}

}  // namespace qrace
