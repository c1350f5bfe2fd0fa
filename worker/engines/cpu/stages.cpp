// The stages without a matrix.
#include "worker/engines/cpu/stages.hpp"

#include <algorithm>

#include "worker/engines/cpu/pooler.hpp"

namespace qrace::cpu {
namespace {

/// The end of a residual block, with its activation and the pooling after it.
class AddStage final : public Stage {
 public:
  explicit AddStage(const StageSetting& setting)
      : Stage(setting.layer, setting.first_weight),
        stride_(setting.in.layout.stride()),
        chunk_(std::max(1, kChunkRows / static_cast<int>(layer_.in.positions()))),
        pooler_(setting.pool, setting.in.layout, layer_.activation, first_slope_),
        sums_(chunk_ * stride_) {
    out_ = pooler_.out_layout();
  }

  void forward(const Pass& pass) override {
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      kernels().add(pass.in.values_at(first), pass.shortcut.values_at(first), count * stride_, sums_.data());
      pooler_.forward(pass, first, count, sums_.data());
    }
  }

  void backward(const Pass& pass) override {
    pass.in.make_room_for_gradient(pass.events);
    for (int first = 0; first < pass.events; first += chunk_) {
      const int count = std::min(chunk_, pass.events - first);
      pooler_.backward(pass, first, count, pass.in.gradient_at(first));
      if (!pass.shortcut.needs_gradient) continue;
      std::copy_n(pass.in.gradient_at(first), count * stride_, pass.shortcut.gradient_at(first));
    }
  }

 private:
  std::size_t stride_;
  int chunk_;
  Pooler pooler_;
  Buffer sums_;
};

class PoolStage final : public Stage {
 public:
  explicit PoolStage(const StageSetting& setting)
      : Stage(setting.layer, setting.first_weight),
        pooler_(&layer_, setting.in.layout, nn::Activation::identity, first_slope_) {
    out_ = pooler_.out_layout();
  }

  void forward(const Pass& pass) override { pooler_.forward(pass, 0, pass.events, pass.in.values.data()); }
  void backward(const Pass& pass) override { pooler_.backward(pass, 0, pass.events, pass.in.gradient.data()); }

 private:
  Pooler pooler_;
};

/// It draws its masks again for the backward pass, which is cheaper than to keep them.
class DropoutStage final : public Stage {
 public:
  DropoutStage(const StageSetting& setting, unsigned number)
      : Stage(setting.layer, setting.first_weight), number_(number), indices_(setting.in.layout.grid_size()) {
    out_ = setting.in.layout;
    std::int32_t index = 0;
    for (const auto offset : out_.features()) indices_[offset] = index++;
  }

  void forward(const Pass& pass) override {
    for (int event = 0; event < pass.events; ++event) {
      if (pass.trains) {
        drop(pass.keys[event], pass.in.values_at(event), pass.out.values_at(event));
      } else {
        std::copy_n(pass.in.values_at(event), indices_.size(), pass.out.values_at(event));
      }
    }
  }

  void backward(const Pass& pass) override {
    for (int event = 0; event < pass.events; ++event) {
      drop(pass.keys[event], pass.out.gradient_at(event), pass.in.gradient_at(event));
    }
  }

 private:
  void drop(std::uint32_t key, const float* from, float* to) const {
    kernels().drop(nn::layer_key(key, number_), layer_.rate, indices_, from, to);
  }

  unsigned number_;
  Table indices_;  ///< In the grid, of each float of the layout.
};

class RepackStage final : public Stage {
 public:
  explicit RepackStage(const StageSetting& setting)
      : Stage({.kind = nn::Layer::Kind::append}, setting.first_weight), from_(setting.in.layout.features()) {
    out_ = Layout::plain(setting.layer.in);
    to_ = out_.features();
  }

  void forward(const Pass& pass) override {
    for (int event = 0; event < pass.events; ++event)
      copy(pass.in.values_at(event), from_, pass.out.values_at(event), to_);
  }

  void backward(const Pass& pass) override {
    std::fill_n(pass.in.gradient.data(), static_cast<std::size_t>(pass.events) * pass.in.layout.stride(), 0.0F);
    for (int event = 0; event < pass.events; ++event) {
      copy(pass.out.gradient_at(event), to_, pass.in.gradient_at(event), from_);
    }
  }

 private:
  static void copy(const float* from, Offsets from_places, float* to, Offsets to_places) {
    for (std::size_t i = 0; i < to_places.size(); ++i) to[to_places[i]] = from[from_places[i]];
  }

  Table from_;
  Table to_;
};

}  // namespace

std::unique_ptr<Stage> make_add_stage(const StageSetting& setting) { return std::make_unique<AddStage>(setting); }
std::unique_ptr<Stage> make_pool_stage(const StageSetting& setting) { return std::make_unique<PoolStage>(setting); }
std::unique_ptr<Stage> make_repack_stage(const StageSetting& setting) { return std::make_unique<RepackStage>(setting); }
std::unique_ptr<Stage> make_dropout_stage(const StageSetting& setting, unsigned number) {
  return std::make_unique<DropoutStage>(setting, number);
}

}  // namespace qrace::cpu
