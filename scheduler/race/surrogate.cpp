#include "scheduler/race/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <string>

// The model is a sum of shallow trees with random thresholds, boosted on the ranks of the scores. Ranks make it blind
// to failures and outliers, and trees to each axis's scale.
namespace qrace {
namespace {

constexpr int kTrees = 300;
constexpr int kDepth = 4;
constexpr double kLearningRate = 0.05;
/// A leaf's value is shrunk as if it had this many more points, all predicted well.
constexpr double kShrinkage = 3;
/// The target is ln(share of better points + this), which spreads the best apart.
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

class Booster {
 public:
  /// The first rows of `columns` have `targets`, and the other `untried` are predicted.
  Booster(std::vector<Column> columns, std::vector<double> targets, std::size_t untried, Seed seed)
      : columns_(std::move(columns)), tried_(targets.size()), values_(std::move(targets)), random_(seed) {
    values_.resize(tried_ + untried);
  }

  /// The negated predictions.
  std::vector<double> fit() && {
    std::vector<std::uint32_t> rows(values_.size());
    std::iota(rows.begin(), rows.end(), 0);
    for (int tree = 0; tree < kTrees; ++tree)
      grow(std::span(rows).first(tried_), std::span(rows).subspan(tried_), kDepth);
    return {values_.begin() + static_cast<std::ptrdiff_t>(tried_), values_.end()};
  }

 private:
  using Rows = std::span<std::uint32_t>;

  void grow(Rows tried, Rows untried, int depth) {
    double sum = 0;
    for (const auto row : tried) sum += values_[row];
    const auto gain = [](double part, double count) { return part * part / (count + kShrinkage); };
    const auto size = static_cast<double>(tried.size());
    double best = gain(sum, size);
    const Column* chosen = nullptr;
    float threshold = 0;
    for (const Column& column : std::span(columns_).first(depth > 0 && tried.size() > 1 ? columns_.size() : 0)) {
      const float cut =
          std::min(column[tried[random_.below(tried.size())]], column[tried[random_.below(tried.size())]]);
      double left = 0;
      double count = 0;
      for (const auto row : tried) {
        const double in = column[row] <= cut ? 1 : 0;
        left += in * values_[row];
        count += in;
      }
      if (const double total = gain(left, count) + gain(sum - left, size - count); count < size && total > best) {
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
      return std::ranges::stable_partition(rows, [&](auto row) { return (*chosen)[row] <= threshold; }).begin() -
             rows.begin();
    };
    const auto tried_left = split_at(tried);
    const auto untried_left = split_at(untried);
    grow(tried.first(tried_left), untried.first(untried_left), depth - 1);
    grow(tried.subspan(tried_left), untried.subspan(untried_left), depth - 1);
  }

  std::vector<Column> columns_;
  std::size_t tried_;
  std::vector<double> values_;  ///< Each row's target, or 0, less its prediction.
  Random random_;
};

}  // namespace

std::vector<std::uint32_t> rank_by_promise(std::span<const Json* const> tried,
                                           std::span<const CandidateStanding> standing,
                                           std::span<const Json* const> untried, Seed seed) {
  std::vector<std::pair<double, std::uint32_t>> scores;
  scores.reserve(tried.size());
  for (std::uint32_t j = 0; j < tried.size(); ++j) scores.emplace_back(standing[j].score, j);
  std::ranges::sort(scores);
  scores.resize(std::min(scores.size(), kMostPoints));

  std::vector<const Json*> points;
  std::vector<double> targets;
  for (const auto& [score, j] : scores) {
    const auto ties = std::ranges::equal_range(scores, score, {}, [](const auto& one) { return one.first; });
    const double rank = static_cast<double>(ties.begin() - scores.begin()) + static_cast<double>(ties.size()) / 2;
    points.push_back(tried[j]);
    targets.push_back(1 + std::log(rank / static_cast<double>(scores.size()) + kTopShare));
  }
  points.insert(points.end(), untried.begin(), untried.end());

  const auto promise = Booster(encode(points, targets.size()), targets, untried.size(), seed).fit();
  std::vector<std::uint32_t> order(untried.size());
  std::iota(order.begin(), order.end(), 0);
  Random(split(seed, "ties")).sample_to_front(std::span(order), order.size());
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t j) { return promise[j]; });
  return order;
}

}  // namespace qrace
