#include <algorithm>
#include <cmath>

#include "worker/engines/cpu/pooler.hpp"
#include "worker/engines/cpu/stages.hpp"

namespace qrace::cpu {
namespace {

float inverse_deviation(float variance) { return 1 / std::sqrt(variance + static_cast<float>(nn::kNormEpsilon)); }

/// A normalisation, its activation and the pooling after it. Both kinds come down to sums over the rows of each channel
/// and a linear map of each channel, in either direction.
class NormStage : public Stage {
 public:
  explicit NormStage(const StageSetting& setting)
      : Stage(setting.layer, setting.first_weight),
        channels_(layer_.in.channels),
        pitch_(setting.in.layout.pitch),
        positions_(static_cast<int>(layer_.in.positions())),
        chunk_(std::max(1, kChunkRows / positions_)),
        pooler_(setting.pool, setting.in.layout, layer_.activation, first_slope_),
        normalised_(static_cast<std::size_t>(chunk_) * positions_ * pitch_) {
    out_ = pooler_.out_layout();
    for (Buffer* row : {&zeros_, &means_, &sums_, &products_, &factors_, &gradient_factors_, &constants_}) {
      row->resize(pitch_);
    }
  }

 protected:
  void clear_sums() {
    std::ranges::fill(sums_, 0.0F);
    std::ranges::fill(products_, 0.0F);
  }

  /// Adds the values' distances from `means_`, and their squares.
  void add_moments(const Pass& pass, int first, int count) {
    const float* values = pass.in.values_at(first);
    kernels().correlate({values, means_.data(), count * positions_, pitch_}, values, means_.data(), sums_.data(),
                        products_.data());
  }

  /// Adds the gradients, and their products with the values' distances from `means_`.
  void add_gradients(const Pass& pass, int first, int count) {
    kernels().correlate({pass.in.values_at(first), means_.data(), count * positions_, pitch_},
                        pass.in.gradient_at(first), zeros_.data(), sums_.data(), products_.data());
  }

  void normalise(const Pass& pass, int first, int count, float* to) {
    kernels().map_channels({pass.in.values_at(first), means_.data(), count * positions_, pitch_}, factors_.data(),
                           pass.weights + first_bias_, nullptr, to);
  }

  void map_gradient(const Pass& pass, int first, int count) {
    kernels().map_channels({pass.in.values_at(first), means_.data(), count * positions_, pitch_}, factors_.data(),
                           constants_.data(), gradient_factors_.data(), pass.in.gradient_at(first));
  }

  const int channels_;
  const int pitch_;
  const int positions_;
  const int chunk_;
  Pooler pooler_;
  Buffer normalised_;  ///< One chunk.
  // One value a channel.
  Buffer zeros_;
  Buffer means_;
  Buffer sums_;
  Buffer products_;
  Buffer factors_;
  Buffer gradient_factors_;
  Buffer constants_;
};

/// In training, a pass must be a whole batch.
class BatchNorm final : public NormStage {
 public:
  using NormStage::NormStage;

  void forward(const Pass& pass) override {
    float* running_means = pass.statistics + layer_.first_statistic;
    float* running_variances = running_means + channels_;
    scales_.resize(channels_);
    if (pass.trains) {
      measure(pass, running_means, running_variances);
    } else {
      std::copy_n(running_means, channels_, means_.begin());
      std::transform(running_variances, running_variances + channels_, scales_.begin(), inverse_deviation);
    }
    for (int c = 0; c < channels_; ++c) factors_[c] = pass.weights[first_weight_ + c] * scales_[c];
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      normalise(pass, first, count, normalised_.data());
      pooler_.forward(pass, first, count, normalised_.data());
    }
  }

  void backward(const Pass& pass) override {
    pass.in.make_room_for_gradient(pass.events);
    clear_sums();
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      pooler_.backward(pass, first, count, pass.in.gradient_at(first));
      add_gradients(pass, first, count);
    }
    const float share = 1 / (static_cast<float>(pass.events) * static_cast<float>(positions_));
    for (int c = 0; c < channels_; ++c) {
      pass.gradient[first_weight_ + c] += products_[c] * scales_[c];
      pass.gradient[first_bias_ + c] += sums_[c];
      gradient_factors_[c] = pass.weights[first_weight_ + c] * scales_[c];
      factors_[c] = -gradient_factors_[c] * scales_[c] * scales_[c] * products_[c] * share;
      constants_[c] = -gradient_factors_[c] * sums_[c] * share;
    }
    if (!pass.in.needs_gradient) return;
    for (int first = 0; first < pass.events; first += chunk_) {
      map_gradient(pass, first, std::min(chunk_, pass.events - first));
    }
  }

 private:
  void measure(const Pass& pass, float* running_means, float* running_variances) {
    // Squares about the mean of the first chunk lose few digits, and need only one pass over the rest.
    const int sample = std::min(chunk_, pass.events);
    std::ranges::fill(means_, 0.0F);
    clear_sums();
    add_moments(pass, 0, sample);
    for (int c = 0; c < channels_; ++c) means_[c] = sums_[c] / static_cast<float>(sample * positions_);
    clear_sums();
    for (int first = 0; first < pass.events; first += chunk_) {
      add_moments(pass, first, std::min(chunk_, pass.events - first));
    }

    constexpr auto kMomentum = static_cast<float>(nn::kNormMomentum);
    const float count = static_cast<float>(pass.events) * static_cast<float>(positions_);
    for (int c = 0; c < channels_; ++c) {
      const float shift = sums_[c] / count;
      const float variance = std::max(products_[c] / count - shift * shift, 0.0F);
      means_[c] += shift;
      scales_[c] = inverse_deviation(variance);
      if (count == 1) continue;
      running_means[c] += kMomentum * (means_[c] - running_means[c]);
      running_variances[c] += kMomentum * (variance * count / (count - 1) - running_variances[c]);
    }
  }

  Buffer scales_;
};

class LayerNorm final : public NormStage {
 public:
  using NormStage::NormStage;

  void forward(const Pass& pass) override {
    moments_.resize(pass.events);
    const float* gains = pass.weights + first_weight_;
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      for (int i = 0; i < count; ++i) {
        const float scale = (moments_[first + i] = measure(pass, first + i)).scale;
        for (int c = 0; c < channels_; ++c) factors_[c] = gains[c] * scale;
        normalise(pass, first + i, 1, &normalised_[static_cast<std::size_t>(i) * positions_ * pitch_]);
      }
      pooler_.forward(pass, first, count, normalised_.data());
    }
  }

  void backward(const Pass& pass) override {
    pass.in.make_room_for_gradient(pass.events);
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      pooler_.backward(pass, first, count, pass.in.gradient_at(first), pass.gradient + first_bias_);
      for (int event = first; event < first + count; ++event) take_back(pass, event);
    }
  }

 private:
  struct Moments {
    float mean;
    float scale;
  };

  float mean_of(const Buffer& sums) const {
    return kernels().total(sums.data(), channels_) / static_cast<float>(channels_ * positions_);
  }

  /// Leaves the mean in `means_`.
  Moments measure(const Pass& pass, int event) {
    std::ranges::fill(means_, 0.0F);
    clear_sums();
    add_moments(pass, event, 1);
    std::ranges::fill(means_, mean_of(sums_));
    clear_sums();
    add_moments(pass, event, 1);
    return {means_[0], inverse_deviation(mean_of(products_))};
  }

  void take_back(const Pass& pass, int event) {
    const auto [mean, scale] = moments_[event];
    const float* gains = pass.weights + first_weight_;
    float* at_gains = pass.gradient + first_weight_;
    std::ranges::fill(means_, mean);
    clear_sums();
    add_gradients(pass, event, 1);
    for (int c = 0; c < channels_; ++c) at_gains[c] += products_[c] * scale;
    if (!pass.in.needs_gradient) return;
    for (int c = 0; c < channels_; ++c) {
      gradient_factors_[c] = gains[c] * scale;
      sums_[c] *= gradient_factors_[c];
      products_[c] *= gradient_factors_[c];
    }
    std::fill_n(factors_.begin(), channels_, -scale * scale * mean_of(products_));
    std::fill_n(constants_.begin(), channels_, -mean_of(sums_));
    map_gradient(pass, event, 1);
  }

  std::vector<Moments> moments_;  ///< Of each event of the pass.
};

}  // namespace

std::unique_ptr<Stage> make_norm_stage(const StageSetting& setting) {
  if (setting.layer.kind == nn::Layer::Kind::batch_norm) return std::make_unique<BatchNorm>(setting);
  return std::make_unique<LayerNorm>(setting);
}

}  // namespace qrace::cpu
