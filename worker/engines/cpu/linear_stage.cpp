#include <algorithm>
#include <optional>

#include "worker/engines/cpu/linear.hpp"
#include "worker/engines/cpu/pooler.hpp"
#include "worker/engines/cpu/stages.hpp"

namespace qrace::cpu {
namespace {

/// Winograd's method has a matrix for each frequency, and a row for each tile.
constexpr int kWinogradChunkRows = 512;
/// Keeps the offsets within a chunk inside 32 bits.
constexpr int kMostChunkFloats = 1 << 24;

/// A chunk of events with the zeros of a convolution's padding around each.
class Border {
 public:
  Border(const nn::Layer& layer, const Layout& in) : layout_(in), in_stride_(in.stride()) {
    layout_.shape.height += 2 * layer.padding;
    layout_.shape.width += 2 * layer.padding;
    layout_.shape.depth += 2 * layer.depth_padding;
    const bool by_rows = layer.depth_padding == 0;
    const nn::Grid runs{in.shape.height, by_rows ? 1 : in.shape.width};
    run_ = by_rows ? in.row_pitch() : in.column_pitch();
    starts_ = layout_.positions(runs);
    corner_ = layer.padding * (layout_.row_pitch() + layout_.column_pitch()) + layer.depth_padding * in.pitch;
  }

  const Layout& layout() const { return layout_; }

  const float* surround(const float* in, int events) {
    grow(values_, size(events));
    for_each_run(events, [&](std::size_t own, std::size_t inner) { std::copy_n(in + inner, run_, &values_[own]); });
    return values_.data();
  }

  float* gradient(int events) {
    grow(gradient_, size(events));
    return gradient_.data();
  }

  void crop_gradient(int events, float* in) const {
    for_each_run(events, [&](std::size_t own, std::size_t inner) { std::copy_n(&gradient_[own], run_, in + inner); });
  }

 private:
  std::size_t size(std::size_t events) const { return events * layout_.stride() + kernels().lanes; }

  template <class Visit>
  void for_each_run(std::size_t events, const Visit& visit) const {
    const std::size_t stride = layout_.stride();
    for (std::size_t event = 0; event < events; ++event) {
      for (std::size_t run = 0; run < starts_.size(); ++run) {
        visit(event * stride + corner_ + starts_[run], event * in_stride_ + run * run_);
      }
    }
  }

  Layout layout_;
  int in_stride_;
  int run_;
  int corner_;
  Table starts_;
  Buffer values_;
  Buffer gradient_;
};

/// A convolution or a dense layer, its activation and the pooling after it, fused. It goes through its events in
/// chunks, so that the sums before pooling never leave the cache. Sums that are in no window are never worked out.
class LinearStage final : public Stage {
 public:
  explicit LinearStage(const StageSetting& setting) : Stage(setting.layer, setting.first_weight) {
    if (layer_.padding > 0 || layer_.depth_padding > 0) border_.emplace(layer_, setting.in.layout);
    const Layout sums = Layout::plain(Pooler::reach(setting.pool, layer_.out));
    const auto positions = static_cast<int>(sums.shape.positions());
    const bool selects = setting.pool && !Pooler::averages(*setting.pool);
    const auto kept = static_cast<double>((selects ? setting.pool->out : sums.shape).positions());
    Linear::Setting linear{.in = border_ ? border_->layout() : setting.in.layout,
                           .sums = sums,
                           .surviving = kept / positions,
                           .leads = !setting.in.needs_gradient};
    linear.winograd_backward = !setting.keeps_rounding && Linear::winograd_pays_backward(layer_, linear);
    const int rows = linear.winograd_backward ? kWinogradChunkRows : kChunkRows;
    linear.chunk = chunk_ = std::max(1, std::min(rows / positions, kMostChunkFloats / linear.in.stride()));
    linear_.emplace(layer_, linear);
    place_weights(linear_->size());
    pooler_.emplace(setting.pool, sums, layer_.activation, first_slope_);
    out_ = pooler_->out_layout();
    sums_.resize(static_cast<std::size_t>(chunk_) * sums.stride());
    is_bare_ = !setting.pool && !layer_.bias && layer_.activation == nn::Activation::identity;
  }

  std::size_t cached_weights() const override { return linear_->cached_size() + end_weight_ - first_bias_; }
  void refresh(const float* weights) override { linear_->refresh(weights + first_weight_); }
  void flush(float* gradient) override { linear_->flush(gradient + first_weight_); }

  void forward(const Pass& pass) override {
    const float* bias = layer_.bias ? pass.weights + first_bias_ : nullptr;
    const bool direct = is_direct(pass);
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      linear_->forward(pass.weights + first_weight_, bias, inputs(pass, first, count), count,
                       direct ? pass.out.values_at(first) : sums_.data());
      if (!direct) pooler_->forward(pass, first, count, sums_.data());
    }
  }

  void backward(const Pass& pass) override {
    const bool direct = is_direct(pass);
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      float* biases = layer_.bias ? pass.gradient + first_bias_ : nullptr;
      if (!direct) pooler_->backward(pass, first, count, sums_.data(), biases);
      float* at_inputs = pass.in.needs_gradient ? pass.in.gradient_at(first) : nullptr;
      linear_->backward(pass.weights + first_weight_, inputs(pass, first, count), count,
                        {.sums = direct ? pass.out.gradient_at(first) : sums_.data(),
                         .matrix = pass.gradient + first_weight_,
                         .in = at_inputs && border_ ? border_->gradient(count) : at_inputs});
      if (at_inputs && border_) border_->crop_gradient(count, at_inputs);
    }
  }

 private:
  /// Whether the sums are the output as they stand.
  bool is_direct(const Pass& pass) const { return is_bare_ && pass.out.layout.extras.empty(); }

  const float* inputs(const Pass& pass, int first, int count) {
    return border_ ? border_->surround(pass.in.values_at(first), count) : pass.in.values_at(first);
  }

  void list_row(std::size_t unit, std::size_t fan_in, std::vector<std::uint32_t>& places) const override {
    for (std::size_t input = 0; input < fan_in; ++input) places.push_back(first_weight_ + linear_->place(unit, input));
  }

  int chunk_ = 1;
  bool is_bare_ = false;
  std::optional<Border> border_;
  std::optional<Linear> linear_;
  std::optional<Pooler> pooler_;
  Buffer sums_;  ///< Of one chunk; in the backward pass, their gradient.
};

}  // namespace

std::unique_ptr<Stage> make_linear_stage(const StageSetting& setting) { return std::make_unique<LinearStage>(setting); }

}  // namespace qrace::cpu
