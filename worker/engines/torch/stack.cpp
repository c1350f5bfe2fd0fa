#include "worker/engines/torch/stack.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/sign.h>
#include <ATen/ops/sqrt.h>

#include <algorithm>

#include "worker/nn/loss.hpp"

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
  const Tensor weights = stack([](const nn::Network& network) { return network.weights; }, at::kFloat);
  cell_units_ = stack_units(&nn::Scaling::cells);
  extra_units_ = stack_units(&nn::Scaling::extras);
  output_units_ = stack_units(&nn::Scaling::outputs);
  typical_penalties_ =
      stack([](const nn::Network& network) { return std::vector{network.scaling.penalty}; }, at::kDouble).unsqueeze(2);
  dataset.submit([&] {
    parameters_ = {weights, weights.new_zeros(weights.sizes()), weights.new_zeros(weights.sizes())};
    output_units_ = output_units_.to(at::kDouble);
    penalties_ = typical_penalties_.new_zeros(typical_penalties_.sizes());
  });
}

std::vector<Trace> Stack::forward(const Tensor& events) const {
  const auto& tables = dataset_.tables();
  const Tensor cells = gather(tables.cells, events).view({members(), -1, architecture_.input.channels});
  const bool appends = std::ranges::count(architecture_.layers, nn::Layer::Kind::append, &nn::Layer::kind) > 0;
  return libtorch::forward(architecture_, weights(), scaled(cells, cell_units_).view({members(), events.size(1), -1}),
                           appends ? scaled(gather(tables.extras, events), extra_units_) : Tensor());
}

void Stack::descend(const std::vector<Trace>& traces, const Tensor& gradient, nn::UpdateRule rule,
                    const Tensor& steps) const {
  update(rule, steps, backward(architecture_, weights(), traces, gradient), parameters_);
}

void Stack::train(const Tensor& events, nn::UpdateRule rule, const Tensor& steps) const {
  const auto traces = forward(events);
  descend(traces, loss_gradient(traces.back().out, events), rule, steps);
}

void Stack::keep(const Tensor& members) {
  for (Tensor* stacked : {&parameters_.weights, &parameters_.first_moment, &parameters_.second_moment, &cell_units_,
                          &extra_units_, &output_units_, &typical_penalties_, &penalties_}) {
    *stacked = stacked->index_select(0, members);
  }
}

/// Also adds to the penalties. They are in the file's units, which may need a double's range.
Tensor Stack::loss_gradient(const Tensor& outputs, const Tensor& events) const {
  const data::DataLayout& layout = dataset_.data().layout;
  const auto& tables = dataset_.tables();
  const Tensor predictions = offsets(output_units_) + sizes(output_units_) * outputs.to(at::kDouble);
  const Tensor targets = gather(tables.targets, events).to(at::kDouble);
  auto [value, slope] = layout.loss == data::Loss::cross_entropy ? cross_entropy(predictions, targets)
                                                                 : nn::penalty(layout.loss, predictions, targets);
  if (tables.event_weights.defined()) {
    const Tensor weight = gather(tables.event_weights, events);
    value = value * weight;
    slope = slope * weight;
  }
  const Tensor sum = value.sum({1, 2}, true);
  penalties_.add_(sum);
  const auto count = static_cast<double>(events.size(1) * layout.targets);
  const Tensor factor = nn::batch_factor<Tensor>(layout.loss, sum / typical_penalties_, count) / typical_penalties_;
  return (slope * sizes(output_units_) * factor).to(at::kFloat);
}

}  // namespace qrace::libtorch
