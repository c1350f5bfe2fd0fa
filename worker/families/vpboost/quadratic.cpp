#include "worker/families/vpboost/quadratic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "worker/nn/loss.hpp"

namespace qrace::vpboost {
namespace {

/// The second derivative of `penalty`. An absolute error has none, and gets that of a parabola which touches it and
/// lies above; `usual`, the mean penalty, keeps that finite near the kink.
double curvature(data::Loss loss, double prediction, double target, double usual) {
  const double error = prediction - target;
  const double unit = nn::is_relative(loss) ? target * target : 1;
  // While most errors are past its bend, pseudo-Huber is an absolute error too.
  if (loss == data::Loss::pseudo_huber && usual > 1) loss = data::Loss::mae;
  switch (loss) {
    case data::Loss::mae:
    case data::Loss::relative_mae:
      return usual > 0 ? 1 / (unit * std::max(std::abs(error) / std::sqrt(unit), usual)) : 0;
    case data::Loss::pseudo_huber:
      return 1 / ((1 + error * error) * std::sqrt(1 + error * error));
    case data::Loss::logistic: {
      const double odds = std::exp(-std::abs(prediction));
      return odds / ((1 + odds) * (1 + odds));
    }
    default:
      return 2 / unit;
  }
}

/// The mean curvature. Far from its minimum a robust loss has almost none, and then that of the parabola with its
/// slope and height serves.
std::vector<double> stiffness_of(const Quadratic& quadratic) {
  const auto count = static_cast<double>(quadratic.slopes.size()) / static_cast<double>(quadratic.outputs);
  std::vector<double> stiffness(quadratic.outputs);
  for (std::size_t output = 0; output < quadratic.outputs; ++output) {
    double curvatures = 0;
    double slopes = 0;
    for (std::size_t i = output; i < quadratic.slopes.size(); i += quadratic.outputs) {
      curvatures += quadratic.curvatures[i];
      slopes += std::abs(quadratic.slopes[i]);
    }
    const double secant = quadratic.mean_penalty > 0 ? slopes * slopes / count / (2 * quadratic.mean_penalty) : 0;
    stiffness[output] = std::max({curvatures, secant, 1e-200}) / count;
  }
  return stiffness;
}

}  // namespace

void Quadratic::gradient(std::span<const std::uint32_t> places, std::span<double> moves) const {
  double* move = moves.data();
  for (const auto place : places) {
    const std::size_t first = place * outputs;
    const double along = couplings.empty() ? 0 : std::inner_product(move, move + outputs, &couplings[first], 0.0);
    for (std::size_t i = first; i < first + outputs; ++i, ++move) {
      *move = slopes[i] + curvatures[i] * *move - (couplings.empty() ? 0 : couplings[i] * along);
    }
  }
}

double Quadratic::change(std::span<const double> moves) const {
  std::vector<std::uint32_t> places(moves.size() / outputs);
  std::iota(places.begin(), places.end(), 0);
  std::vector<double> after(moves.begin(), moves.end());
  gradient(places, after);
  double sum = 0;
  for (std::size_t i = 0; i < moves.size(); ++i) sum += moves[i] * (slopes[i] + after[i]) / 2;
  return sum / static_cast<double>(places.size());
}

Quadratic expand_loss(const data::Dataset& data, std::span<const std::uint32_t> events,
                      std::span<const double> predictions, bool coupled) {
  const data::Loss loss = data.layout.loss;
  const std::size_t outputs = data.layout.outputs;
  Quadratic quadratic{.outputs = outputs, .slopes = {predictions.begin(), predictions.end()}};
  double sum = 0;
  for (std::size_t place = 0; place < events.size(); ++place) {
    sum += nn::weighted_penalty(data, events[place], std::span(quadratic.slopes).subspan(place * outputs, outputs));
  }
  quadratic.mean_penalty = sum / static_cast<double>(events.size());
  const double usual = nn::loss_of_sum(data, events, sum);

  quadratic.curvatures.resize(predictions.size());
  if (loss == data::Loss::cross_entropy && coupled) quadratic.couplings.resize(predictions.size());
  for (std::size_t place = 0; place < events.size(); ++place) {
    const double weight = nn::event_weight(data, events[place]);
    const float* targets = &data.targets[std::size_t{events[place]} * data.layout.targets];
    for (std::size_t k = 0, i = place * outputs; weight > 0 && k < outputs; ++k, ++i) {
      if (loss != data::Loss::cross_entropy) {
        quadratic.curvatures[i] = weight * curvature(loss, predictions[i], targets[k], usual);
        continue;
      }
      const double share =
          std::clamp(quadratic.slopes[i] / weight + (k == static_cast<std::size_t>(*targets)), 0.0, 1.0);
      quadratic.curvatures[i] = weight * share * (coupled ? 1 : 1 - share);
      if (coupled) quadratic.couplings[i] = std::sqrt(weight) * share;
    }
  }
  quadratic.stiffness = stiffness_of(quadratic);
  return quadratic;
}

}  // namespace qrace::vpboost
