#include "worker/families/vpboost/projection.hpp"

#include <gtest/gtest.h>

#include "tests/worker/families/vpboost/sample.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::vpboost {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kFeatures = 9;
constexpr double kLambda = 1e-3;

/// Gauss-Jordan elimination on rows that end with their right-hand side.
Vector solve_directly(std::vector<Vector> rows) {
  for (std::size_t pivot = 0; pivot < rows.size(); ++pivot) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double factor = rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; i != pivot && j <= rows.size(); ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  Vector solution(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) solution[i] = rows[i].back() / rows[i][i];
  return solution;
}

class ProjectionTest : public testing::TestWithParam<data::Loss> {
 protected:
  ProjectionTest() {
    Random random(1);
    for (double& prediction : predictions) prediction = 2.5 + 0.7 * random.normal();
    for (float& feature : features) feature = static_cast<float>(random.normal());
    model = vpboost::expand_loss(sample.data, places, predictions);
  }

  /// The derivatives of the loss itself, once one prediction of the event has moved.
  Vector slopes_at(std::uint32_t event, std::size_t output, double move) const {
    Vector row(&predictions[event * outputs], &predictions[event * outputs] + outputs);
    row[output] += move;
    nn::weighted_penalty(sample.data, event, row);
    return row;
  }

  double objective(double lambda = kLambda) {
    vpboost::Projection projection(model, kFeatures);
    projection.add(places, features);
    return projection.solve(lambda);
  }

  Sample sample{GetParam(), 100};
  std::span<const std::uint32_t> places = sample.data.pool;
  std::size_t outputs = sample.data.layout.outputs;
  Vector predictions = Vector(places.size() * outputs);
  std::vector<float> features = std::vector<float>(places.size() * kFeatures);
  vpboost::Quadratic model;
};

TEST_P(ProjectionTest, TheLastLayerMatchesADirectSolveWithTheHessianFromDifferences) {
  constexpr std::size_t kWidth = kFeatures + 1;
  constexpr double kStep = 1e-5;
  const std::size_t size = outputs * kWidth;
  std::vector<Vector> system(size, Vector(size + 1));
  for (const auto event : places) {
    const auto feature = [&](std::size_t i) {
      return i % kWidth == kFeatures ? 1.0 : features[event * kFeatures + i % kWidth];
    };
    for (std::size_t i = 0; i < size; ++i) {
      const Vector above = slopes_at(event, i / kWidth, kStep);
      const Vector below = slopes_at(event, i / kWidth, -kStep);
      for (std::size_t j = 0; j < size; ++j) {
        system[i][j] += feature(i) * feature(j) * (above[j / kWidth] - below[j / kWidth]) / (2 * kStep);
      }
      system[i][i] += kLambda * model.stiffness[i / kWidth];
      system[i][size] -= feature(i) * slopes_at(event, 0, 0)[i / kWidth];
    }
  }
  const Vector expected = solve_directly(system);

  vpboost::Projection projection(model, kFeatures);
  projection.add(places.first(5), std::span(features).first(5 * kFeatures));
  projection.add(places.subspan(5), std::span(features).subspan(5 * kFeatures));
  projection.solve(kLambda);
  for (std::size_t i = 0; i < size; ++i) EXPECT_NEAR(projection.last_layer(i / kWidth)[i % kWidth], expected[i], 1e-6);
}

TEST_P(ProjectionTest, TheGradientMatchesFiniteDifferencesOfTheProjectedObjective) {
  vpboost::Projection projection(model, kFeatures);
  projection.add(places, features);
  projection.solve(kLambda);
  std::vector<float> gradient(features.size());
  projection.gradient(places, 1, gradient);
  for (std::size_t i = 0; i < features.size(); i += 7) {
    const float value = features[i];
    const double high = features[i] = value + 1e-3F;
    const double above = objective();
    const double low = features[i] = value - 1e-3F;
    EXPECT_NEAR(gradient[i], (above - objective()) / (high - low), 1e-8 + 1e-5 * std::abs(gradient[i]));
    features[i] = value;
  }
}

TEST_P(ProjectionTest, SingularFeaturesGainNothingAndLoseNothing) {
  const auto fill_rest = [&](float copy, float constant) {
    for (std::size_t i = 0; i < features.size(); i += kFeatures) {
      std::fill_n(&features[i + 3], 3, copy * features[i]);
      std::fill_n(&features[i + 6], 3, constant);
    }
  };
  fill_rest(0, 0);
  const double plain = objective(1e-12);
  ASSERT_LT(plain, 0);
  for (const float size : {1.0F, 0x1p20F}) {
    fill_rest(size, size);
    EXPECT_NEAR(objective(1e-12), plain, 1e-6 * -plain);
  }
}

INSTANTIATE_TEST_SUITE_P(Losses, ProjectionTest,
                         testing::Values(data::Loss::rmse, data::Loss::relative_rmse, data::Loss::pseudo_huber,
                                         data::Loss::logistic, data::Loss::cross_entropy),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace qrace::vpboost
