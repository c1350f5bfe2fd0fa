#include "worker/engines/cpu/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "worker/engines/cpu/stages.hpp"

namespace qrace::cpu {
namespace {

using Kind = nn::Layer::Kind;

constexpr std::size_t kSliceFloats = 200'000;
constexpr std::size_t kSmallestSlice = 8;
constexpr std::size_t kLargestSlice = 64;

/// Whether a log of format 1 may hold runs of this network.
bool predates_graphs(const nn::Architecture& architecture) {
  const auto is_old = [](const nn::Layer& layer) {
    if (layer.kind == Kind::conv) return layer.stride == 1 && layer.padding == 0 && !layer.bias;
    return layer.kind == Kind::pool || layer.kind == Kind::dense || layer.kind == Kind::append;
  };
  return !architecture.is_volume && architecture.activation != nn::Activation::silu &&
         std::ranges::all_of(architecture.layers, is_old);
}

/// The pooling that can share a stage with the numbered layer, or null. An average whose windows overlap cannot, since
/// it would activate a value once for each.
const nn::Layer* pool_after(const nn::Architecture& architecture, int number) {
  const nn::Layer& layer = architecture.layers[number];
  if ((layer.units() == 0 && layer.kind != Kind::add) || !architecture.only_feeds_next(number)) return nullptr;
  const nn::Layer& next = architecture.layers[number + 1];
  if (next.kind == Kind::avg_pool) return next.stride >= next.size ? &next : nullptr;
  return next.kind == Kind::pool || next.kind == Kind::global_pool || next.kind == Kind::global_avg_pool ? &next
                                                                                                         : nullptr;
}

bool can_read(const nn::Layer& layer, const Layout& layout) {
  if (layer.is_norm() || layer.kind == Kind::add) return layout == Layout::plain(layer.in);
  return layer.kind == Kind::dense || layout.extras.empty();
}

std::unique_ptr<Stage> make_stage(const StageSetting& setting, int number) {
  if (setting.layer.is_linear()) return make_linear_stage(setting);
  if (setting.layer.is_norm()) return make_norm_stage(setting);
  if (setting.layer.kind == Kind::add) return make_add_stage(setting);
  return setting.layer.kind == Kind::dropout ? make_dropout_stage(setting, number) : make_pool_stage(setting);
}

}  // namespace

Pipeline::Pipeline(const nn::Network& network, engines::Engine& engine)
    : scaling_(network.scaling), loader_(network, engine) {
  add_stages(network.architecture);
  outputs_ = signals_.back().layout.features();

  weights_.resize(end_weight());
  places_.reserve(network.weights.size());
  for (const Node& node : nodes_) node.stage->list_places(places_);
  for (std::size_t i = 0; i < places_.size(); ++i) weights_[places_[i]] = network.weights[i];
  statistics_.assign(network.weights.begin() + std::ssize(places_), network.weights.end());

  std::size_t weight_floats = 0;
  for (const Node& node : nodes_) {
    node.stage->refresh(weights_.data());
    weight_floats += node.stage->cached_weights();
  }
  // An event keeps a value, a gradient and a place for each output of each stage.
  std::size_t event_floats = 0;
  for (const Signal& signal : signals_) event_floats += (&signal == signals_.data() ? 1 : 3) * signal.layout.stride();
  slice_size_ =
      std::clamp(std::bit_floor(std::max(kSliceFloats, weight_floats) / event_floats), kSmallestSlice, kLargestSlice);
}

void Pipeline::add_stages(const nn::Architecture& architecture) {
  const nn::Grid cells = architecture.grid_of(nn::kCells);
  signals_.push_back({.layout = {.shape = cells, .pitch = cells.channels}});
  const bool keeps_rounding = predates_graphs(architecture);
  std::vector<std::size_t> signal_of{0};  // The cells, and then the output of each layer.
  for (int number = 0; number <= architecture.last(); ++number) {
    const nn::Layer& layer = architecture.layers[number];
    if (layer.kind == Kind::append) {
      std::ranges::copy(layer.extras, std::back_inserter(signals_.back().layout.extras));
      signal_of.push_back(signals_.size() - 1);
      continue;
    }
    const nn::Layer* pool = pool_after(architecture, number);
    const auto setting = [&](std::size_t in) -> StageSetting {
      return {layer, pool, signals_[in], end_weight(), keeps_rounding};
    };
    const auto readable = [&](int input) {
      const std::size_t in = signal_of[input + 1];
      return can_read(layer, signals_[in].layout) ? in : add_stage(make_repack_stage(setting(in)), in, in);
    };
    const std::size_t in = readable(layer.input);
    const std::size_t shortcut = layer.kind == Kind::add ? readable(layer.shortcut) : in;
    signal_of.insert(signal_of.end(), pool ? 2 : 1, add_stage(make_stage(setting(in), number), in, shortcut));
    if (pool) ++number;
  }
}

std::size_t Pipeline::add_stage(std::unique_ptr<Stage> stage, std::size_t in, std::size_t shortcut) {
  const bool needs_gradient =
      stage->end_weight() > end_weight() || signals_[in].needs_gradient || signals_[shortcut].needs_gradient;
  signals_.push_back({.layout = stage->out_layout(), .needs_gradient = needs_gradient});
  nodes_.push_back({std::move(stage), in, shortcut});
  return nodes_.size();
}

Pass Pipeline::pass_of(std::size_t node) {
  return {.events = events_,
          .trains = trains_,
          .keys = keys_,
          .weights = weights_.data(),
          .gradient = gradient_.data(),
          .statistics = statistics_.data(),
          .in = signals_[nodes_[node].in],
          .shortcut = signals_[nodes_[node].shortcut],
          .out = signals_[node + 1]};
}

void Pipeline::forward(engines::Events events, float* outputs, bool trains, std::span<const std::uint32_t> keys) {
  events_ = static_cast<int>(events.size());
  trains_ = trains;
  keys_ = keys;
  for (Signal& signal : signals_) {
    // Kernels read whole vectors even from the input, whose channels are not padded.
    grow(signal.values, events.size() * signal.layout.stride() + kernels().lanes);
    if (!signal.layout.extras.empty()) loader_.load_extras(events, keys, signal);
  }
  loader_.load_cells(events, keys, signals_.front());
  for (std::size_t i = 0; i < nodes_.size(); ++i) nodes_[i].stage->forward(pass_of(i));
  const Signal& last = signals_.back();
  const std::size_t stride = last.layout.stride();
  for (std::size_t event = 0; event < events.size(); ++event) {
    for (const auto offset : outputs_) *outputs++ = last.values[event * stride + offset];
  }
}

void Pipeline::backward(std::span<const float> output_gradient) {
  // A network that only predicts never needs these.
  for (Buffer* buffer : {&gradient_, &first_moment_, &second_moment_}) grow(*buffer, weights_.size());
  const auto size_of = [&](const Signal& signal) { return static_cast<std::size_t>(events_) * signal.layout.stride(); };
  for (Signal& signal : signals_) {
    if (signal.needs_gradient) signal.make_room_for_gradient(events_);
    signal.has_gradient = false;
  }

  Signal& last = signals_.back();
  const float* next = output_gradient.data();
  for (int event = 0; event < events_; ++event) {
    float* gradient = last.gradient_at(event);
    for (const auto offset : outputs_) gradient[offset] = *next++;
  }
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    const Pass pass = pass_of(i);
    if (!pass.out.needs_gradient) continue;
    // The input of a residual block already has the gradient that came by the shortcut.
    const bool joins = pass.in.needs_gradient && pass.in.has_gradient;
    if (joins) {
      grow(shortcut_gradient_, size_of(pass.in));
      std::swap(pass.in.gradient, shortcut_gradient_);
    }
    nodes_[i].stage->backward(pass);
    if (joins)
      kernels().add(pass.in.gradient.data(), shortcut_gradient_.data(), size_of(pass.in), pass.in.gradient.data());
    pass.in.has_gradient = pass.shortcut.has_gradient = true;
  }
}

void Pipeline::update(nn::UpdateRule rule, const nn::Step<float>& step, float factor) {
  for (const Node& node : nodes_) node.stage->flush(gradient_.data());
  kernels().update(rule, step, factor,
                   {weights_.data(), gradient_.data(), first_moment_.data(), second_moment_.data(), gradient_.size()});
  for (const Node& node : nodes_) node.stage->refresh(weights_.data());
}

std::vector<float> Pipeline::weights() const {
  std::vector<float> weights(places_.size());
  std::ranges::transform(places_, weights.begin(), [&](auto place) { return weights_[place]; });
  weights.insert(weights.end(), statistics_.begin(), statistics_.end());
  return weights;
}

}  // namespace qrace::cpu
