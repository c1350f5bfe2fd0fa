#include "worker/engines/cpu/pipeline.hpp"

#include <algorithm>
#include <bit>

namespace qrace::cpu {
namespace {

constexpr std::size_t kSliceFloats = 200'000;
constexpr std::size_t kSmallestSlice = 8;
constexpr std::size_t kLargestSlice = 64;

constexpr std::size_t kEventsAhead = 4;
constexpr std::size_t kFloatsALine = 16;
/// The processor fetches the rest of a longer event by itself.
constexpr std::size_t kMostFloatsAhead = 1024;

}  // namespace

Pipeline::Pipeline(const nn::Network& network, host_loop::CohortEngine& engine)
    : engine_(&engine), scaling_(network.scaling) {
  const data::Shape input = network.architecture.input;
  cell_offsets_.resize(input.cells());
  cell_gains_.resize(input.cells());
  for (std::size_t cell = 0; cell < input.cells(); ++cell) {
    cell_offsets_[cell] = scaling_.cells[cell % input.channels].offset;
    cell_gains_[cell] = scaling_.cells[cell % input.channels].gain();
  }
  add_stages(network.architecture);
  outputs_ = signals_.back().layout.features();

  weights_.resize(stages_.empty() ? 0 : stages_.back().end_weight());
  places_.reserve(network.weights.size());
  for (const Stage& stage : stages_) stage.list_places(places_);
  for (std::size_t i = 0; i < places_.size(); ++i) weights_[places_[i]] = network.weights[i];
  for (Stage& stage : stages_) stage.refresh(weights_.data());

  // An event keeps a value, a gradient and a place for each output of each stage.
  std::size_t event_floats = 0;
  for (const Signal& signal : signals_) event_floats += (&signal == signals_.data() ? 1 : 3) * signal.layout.stride();
  slice_size_ =
      std::clamp(std::bit_floor(std::max(kSliceFloats, weights_.size()) / event_floats), kSmallestSlice, kLargestSlice);
}

void Pipeline::add_stages(const nn::Architecture& architecture) {
  signals_.push_back({.layout = {.shape = architecture.input, .pitch = architecture.input.channels}});
  const auto& layers = architecture.layers;
  std::size_t first_weight = 0;
  for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
    Layout& in = signals_.back().layout;
    if (layer->kind == nn::Layer::Kind::append) {
      in.extras.insert(in.extras.end(), layer->extras.begin(), layer->extras.end());
      continue;
    }
    const nn::Layer* weighted = layer->units() > 0 ? &*layer : nullptr;
    if (weighted && layer + 1 != layers.end() && layer[1].kind == nn::Layer::Kind::pool) ++layer;
    const nn::Layer* pool = layer->kind == nn::Layer::Kind::pool ? &*layer : nullptr;
    const Stage& stage = stages_.emplace_back(weighted, pool, in, first_weight == 0, first_weight);
    first_weight = stage.end_weight();
    signals_.push_back({.layout = stage.out_layout()});
  }
}

void Pipeline::load(std::span<const std::uint32_t> events) {
  for (Signal& signal : signals_) {
    const Layout& layout = signal.layout;
    const std::size_t stride = layout.stride();
    // Kernels read whole vectors even from the input, whose channels are not padded.
    grow(signal.values, events.size() * stride + kernels().lanes);
    if (layout.extras.empty()) continue;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const auto row = engine_->extras().of(events[i]);
      float* to = &signal.values[i * stride + layout.grid_size()];
      for (const int column : layout.extras) {
        *to++ = (row[column] - scaling_.extras[column].offset) * scaling_.extras[column].gain();
      }
    }
  }

  const float* cells = engine_->data().cells.data();
  const std::size_t size = cell_gains_.size();
  const std::size_t stride = signals_.front().layout.stride();
  for (std::size_t i = 0; i < events.size() + kEventsAhead; ++i) {
    for (std::size_t at = 0; i < events.size() && at < std::min(size, kMostFloatsAhead); at += kFloatsALine) {
      __builtin_prefetch(cells + events[i] * size + at, 0, 2);
    }
    if (i < kEventsAhead) continue;
    kernels().rescale(cells + events[i - kEventsAhead] * size, cell_offsets_.data(), cell_gains_.data(), size,
                      &signals_.front().values[(i - kEventsAhead) * stride]);
  }
}

void Pipeline::forward(std::span<const std::uint32_t> events, float* outputs) {
  load(events);
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    stages_[i].forward(weights_.data(), signals_[i], static_cast<int>(events.size()), signals_[i + 1]);
  }
  const Signal& last = signals_.back();
  const std::size_t stride = last.layout.stride();
  for (std::size_t event = 0; event < events.size(); ++event) {
    for (const auto offset : outputs_) *outputs++ = last.values[event * stride + offset];
  }
}

void Pipeline::backward(std::span<const float> output_gradient) {
  // A network that only predicts never needs these.
  for (Buffer* buffer : {&gradient_, &first_moment_, &second_moment_}) grow(*buffer, weights_.size());

  Signal& last = signals_.back();
  const std::size_t stride = last.layout.stride();
  const std::size_t events = output_gradient.size() / outputs_.size();
  grow(last.gradient, events * stride);
  const float* next = output_gradient.data();
  for (std::size_t event = 0; event < events; ++event) {
    for (const auto offset : outputs_) last.gradient[event * stride + offset] = *next++;
  }
  for (std::size_t i = stages_.size(); i-- > 0;) {
    stages_[i].backward(weights_.data(), signals_[i], static_cast<int>(events), signals_[i + 1], gradient_.data());
  }
}

void Pipeline::update(nn::UpdateRule rule, const nn::Step<float>& step, float factor) {
  kernels().update(rule, step, factor,
                   {weights_.data(), gradient_.data(), first_moment_.data(), second_moment_.data(), gradient_.size()});
  for (Stage& stage : stages_) stage.refresh(weights_.data());
}

std::vector<float> Pipeline::weights() const {
  std::vector<float> weights(places_.size());
  std::ranges::transform(places_, weights.begin(), [&](auto place) { return weights_[place]; });
  return weights;
}

}  // namespace qrace::cpu
