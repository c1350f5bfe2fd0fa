#include "worker/engines/torch/stack.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/sign.h>
#include <ATen/ops/sqrt.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "worker/nn/extras.hpp"

namespace qrace::libtorch {
namespace {

using at::Tensor;

/// The rows of `table` for `events`, as [member][event][column].
Tensor gather(const Tensor& table, const Tensor& events) {
  return table.index_select(0, events.reshape({-1})).view({events.size(0), events.size(1), -1});
}

Tensor offsets(const Tensor& units) { return units.select(3, 0); }
Tensor sizes(const Tensor& units) { return units.select(3, 1); }
Tensor scaled(const Tensor& values, const Tensor& units) {
  return (values - offsets(units)) * sizes(units).reciprocal();
}

nn::Penalty<Tensor> cross_entropy(const Tensor& logits, const Tensor& labels) {
  const Tensor classes = labels.to(at::kLong);
  const Tensor logarithms = logits.log_softmax(2);
  return {-logarithms.gather(2, classes), logarithms.exp() - logits.new_zeros(logits.sizes()).scatter_(2, classes, 1)};
}

}  // namespace

Stack::Stack(std::span<const nn::Network> networks, const DeviceDataset& dataset)
    : dataset_(dataset), architecture_(networks.front().architecture) {
  const auto stack = [&](auto part, at::ScalarType type) {
    decltype(part(networks.front())) all;
    for (const nn::Network& network : networks) std::ranges::copy(part(network), std::back_inserter(all));
    return dataset.upload(std::span(std::as_const(all)), type, networks.size());
  };
  const auto stack_units = [&](std::vector<nn::Unit> nn::Scaling::* units) {
    const Tensor rows = stack([&](const nn::Network& network) { return network.scaling.*units; }, at::kFloat);
    return rows.view({rows.size(0), 1, rows.size(1) / 2, 2});
  };
  const Tensor stored = stack([](const nn::Network& network) { return network.weights; }, at::kFloat);
  cell_units_ = stack_units(&nn::Scaling::cells);
  extra_units_ = stack_units(&nn::Scaling::extras);
  output_units_ = stack_units(&nn::Scaling::outputs);
  typical_penalties_ =
      stack([](const nn::Network& network) { return std::vector{network.scaling.penalty}; }, at::kDouble).unsqueeze(2);
  if (architecture_.augmentation != nn::Augmentation::none) list_symmetries();
  dataset.submit([&] {
    const auto count = static_cast<std::int64_t>(architecture_.weight_count());
    const Tensor weights = stored.narrow(1, 0, count).contiguous();
    statistics_ = stored.slice(1, count).clone();
    parameters_ = {weights, weights.new_zeros(weights.sizes()), weights.new_zeros(weights.sizes())};
    output_units_ = output_units_.to(at::kDouble);
    penalties_ = typical_penalties_.new_zeros(typical_penalties_.sizes());
  });
}

void Stack::list_symmetries() {
  const auto [height, width, channels] = architecture_.input;
  const int barycentre = nn::barycentre_column(dataset_.data().layout);
  std::vector<std::int64_t> cells;
  std::vector<std::int64_t> extras;
  std::vector<float> signs;
  for (unsigned key = 0; key < nn::kSymmetries; ++key) {
    const unsigned symmetry = nn::symmetry_of(architecture_.augmentation, key);
    for (int cell = 0; cell < height * width * channels; ++cell) {
      const int position = cell / channels;
      const int source = nn::source_position(symmetry, position / width, position % width, height, width);
      cells.push_back(source * channels + cell % channels);
    }
    for (int column = 0; column < barycentre; ++column) {
      extras.push_back(column);
      signs.push_back(1);
    }
    // Moving the point (1, 2) shows where each coordinate goes.
    const nn::Barycentre moved = nn::moved_barycentre(symmetry, {1, 2});
    for (const float coordinate : {moved.along_width, moved.along_height}) {
      extras.push_back(barycentre + (std::abs(coordinate) == 2));
      signs.push_back(coordinate < 0 ? -1 : 1);
    }
  }
  cell_sources_ = dataset_.upload(std::span(std::as_const(cells)), at::kLong, nn::kSymmetries);
  extra_sources_ = dataset_.upload(std::span(std::as_const(extras)), at::kLong, nn::kSymmetries);
  extra_signs_ = dataset_.upload(std::span(std::as_const(signs)), at::kFloat, nn::kSymmetries);
}

Tensor Stack::weights(std::int64_t member) const {
  return at::cat({parameters_.weights.select(0, member), statistics_.select(0, member)});
}

Inputs Stack::inputs(const Tensor& events, const Tensor& keys) const {
  const auto& tables = dataset_.tables();
  Tensor cells = gather(tables.cells, events);
  Tensor extras = architecture_.has(nn::Layer::Kind::append) ? gather(tables.extras, events) : Tensor();
  if (keys.defined() && cell_sources_.defined()) {
    const Tensor rows = keys.bitwise_and(std::int64_t{nn::kSymmetries - 1});
    cells = cells.gather(2, gather(cell_sources_, rows));
    if (extras.defined()) extras = extras.gather(2, gather(extra_sources_, rows)) * gather(extra_signs_, rows);
  }
  cells = scaled(scaled_cells(architecture_, cells).view({members(), -1, architecture_.input.channels}), cell_units_);
  return {.cells = cells.view({members(), events.size(1), -1}),
          .extras = extras.defined() ? scaled(extras, extra_units_) : extras,
          .keys = keys};
}

Pass Stack::forward(const Tensor& events) const {
  return libtorch::forward(architecture_, parameters_.weights, statistics_, inputs(events, {}));
}

void Stack::descend(const Pass& pass, const Tensor& gradient, nn::UpdateRule rule, const Tensor& steps) const {
  update(rule, steps, backward(pass, gradient), parameters_);
}

void Stack::train(const Batch& batch, nn::Objective objective, nn::UpdateRule rule) const {
  Inputs given = inputs(batch.events, batch.keys);
  given.trains = true;
  const Pass pass = libtorch::forward(architecture_, parameters_.weights, statistics_, given);
  descend(pass, loss_gradient(objective, pass.outputs, batch.events), rule, batch.steps);
}

void Stack::keep(const Tensor& members) {
  for (Tensor* stacked : {&parameters_.weights, &parameters_.first_moment, &parameters_.second_moment, &statistics_,
                          &cell_units_, &extra_units_, &output_units_, &typical_penalties_, &penalties_}) {
    *stacked = stacked->index_select(0, members);
  }
}

/// Also adds to the penalties. They are in the file's units, which may need a double's range.
Tensor Stack::loss_gradient(nn::Objective objective, const Tensor& outputs, const Tensor& events) const {
  const data::DataLayout& layout = dataset_.data().layout;
  const auto& tables = dataset_.tables();
  const Tensor predictions = offsets(output_units_) + sizes(output_units_) * outputs.to(at::kDouble);
  Tensor targets = gather(tables.targets, events).to(at::kDouble);
  if (objective.log_targets) targets = targets.log();
  auto [value, slope] = objective.loss == data::Loss::cross_entropy ? cross_entropy(predictions, targets)
                                                                    : nn::penalty(objective.loss, predictions, targets);
  if (tables.event_weights.defined()) {
    const Tensor weight = gather(tables.event_weights, events);
    value = value * weight;
    slope = slope * weight;
  }
  const Tensor sum = value.sum({1, 2}, true);
  penalties_.add_(sum);
  const auto count = static_cast<double>(events.size(1) * layout.targets);
  const Tensor factor = nn::batch_factor<Tensor>(objective.loss, sum / typical_penalties_, count) / typical_penalties_;
  return (slope * sizes(output_units_) * factor).to(at::kFloat);
}

}  // namespace qrace::libtorch
