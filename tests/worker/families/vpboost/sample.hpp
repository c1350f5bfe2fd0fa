#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "common/base/random.hpp"
#include "worker/data/dataset.hpp"

namespace qrace::vpboost {

/// Weighted events with two inputs and a smooth target that suits the loss; regression has two targets.
class Sample {
 public:
  explicit Sample(data::Loss loss, std::size_t count = 400, double size = 1, int classes = 3) : events_(count) {
    const bool classifies = loss == data::Loss::logistic || loss == data::Loss::cross_entropy;
    const int targets = classifies ? 1 : 2;
    Random random(7);
    for (std::size_t event = 0; event < count; ++event) {
      const double x = cells_.emplace_back(2 * random.uniform() - 1);
      const double y = cells_.emplace_back(2 * random.uniform() - 1);
      const double wave = std::sin(3 * x + y) + 0.03 * random.normal();
      if (loss == data::Loss::logistic) targets_.push_back(wave > 0);
      if (loss == data::Loss::cross_entropy) targets_.push_back(std::floor(classes * (std::tanh(2 * wave) + 1) / 2));
      if (!classifies) targets_.insert(targets_.end(), {float(size * (2 + wave)), float(size * (3 + x * y))});
      weights_.push_back(event % 10 == 0 ? 0 : 0.5 + random.uniform());
    }
    std::iota(events_.begin(), events_.end(), 0);
    const std::size_t pool = count * 3 / 4;
    data = {.layout = {.shape = {.channels = 2},
                       .targets = targets,
                       .outputs = loss == data::Loss::cross_entropy ? classes : targets,
                       .loss = loss,
                       .pool_size = pool,
                       .train_size = pool * 5 / 6},
            .cells = cells_,
            .targets = targets_,
            .event_weights = weights_,
            .pool = std::span(events_).first(pool),
            .test = std::span(events_).subspan(pool)};
  }
  Sample(const Sample&) = delete;

  float& target(std::size_t index) { return targets_[index]; }

  data::Dataset data;

 private:
  std::vector<float> cells_, targets_, weights_;
  std::vector<std::uint32_t> events_;
};

}  // namespace qrace::vpboost
