#include "worker/torch/stack.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/sign.h>
#include <ATen/ops/sqrt.h>

#include <algorithm>

#include "worker/network/loss.hpp"

namespace qrace::stacked {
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

Penalty<Tensor> cross_entropy(const Tensor& logits, const Tensor& labels) {
  const Tensor classes = labels.to(at::kLong);
  const Tensor logarithms = logits.log_softmax(2);
  return {-logarithms.gather(2, classes), logarithms.exp() - logits.new_zeros(logits.sizes()).scatter_(2, classes, 1)};
}

}  // namespace

Stack::Stack(std::span<const Network> networks, const Residence& residence)
    : residence_(residence), architecture_(networks.front().architecture) {
  const auto stack = [&](auto part, at::ScalarType type) {
    decltype(part(networks.front())) all;
    for (const Network& network : networks) std::ranges::copy(part(network), std::back_inserter(all));
    return residence.upload(std::span(std::as_const(all)), type, networks.size());
  };
  const auto stack_units = [&](std::vector<Unit> Scaling::* units) {
    const Tensor rows = stack([&](const Network& network) { return network.scaling.*units; }, at::kFloat);
    return rows.view({rows.size(0), 1, rows.size(1) / 2, 2});
  };
  const Tensor weights = stack([](const Network& network) { return network.weights; }, at::kFloat);
  cell_units_ = stack_units(&Scaling::cells);
  extra_units_ = stack_units(&Scaling::extras);
  output_units_ = stack_units(&Scaling::outputs);
  typical_penalties_ =
      stack([](const Network& network) { return std::vector{network.scaling.penalty}; }, at::kDouble).unsqueeze(2);
  residence.submit([&] {
    parameters_ = {weights, weights.new_zeros(weights.sizes()), weights.new_zeros(weights.sizes())};
    output_units_ = output_units_.to(at::kDouble);
    penalties_ = typical_penalties_.new_zeros(typical_penalties_.sizes());
  });
}

std::vector<Trace> Stack::forward(const Tensor& events) const {
  const auto& tables = residence_.tables();
  const Tensor cells = gather(tables.cells, events).view({members(), -1, architecture_.input.channels});
  const bool appends = std::ranges::count(architecture_.layers, Layer::Kind::append, &Layer::kind) > 0;
  return stacked::forward(architecture_, weights(), scaled(cells, cell_units_).view({members(), events.size(1), -1}),
                          appends ? scaled(gather(tables.extras, events), extra_units_) : Tensor());
}

void Stack::descend(const std::vector<Trace>& traces, const Tensor& gradient, UpdateRule rule,
                    const Tensor& steps) const {
  update(rule, steps, backward(architecture_, weights(), traces, gradient), parameters_);
}

void Stack::train(const Tensor& events, UpdateRule rule, const Tensor& steps) const {
  const auto traces = forward(events);
  descend(traces, loss_gradient(traces.back().out, events), rule, steps);
}

void Stack::keep(const Tensor& members) {
  for (Tensor* stacked : {&parameters_.weights, &parameters_.trend, &parameters_.square, &cell_units_, &extra_units_,
                          &output_units_, &typical_penalties_, &penalties_}) {
    *stacked = stacked->index_select(0, members);
  }
}

/// Also adds to the penalties. They are in the file's units, which may need a double's range.
Tensor Stack::loss_gradient(const Tensor& outputs, const Tensor& events) const {
  const DataLayout& layout = residence_.data().layout;
  const auto& tables = residence_.tables();
  const Tensor predictions = offsets(output_units_) + sizes(output_units_) * outputs.to(at::kDouble);
  const Tensor targets = gather(tables.targets, events).to(at::kDouble);
  auto [value, slope] = layout.loss == Loss::cross_entropy ? cross_entropy(predictions, targets)
                                                           : penalty(layout.loss, predictions, targets);
  if (tables.event_weights.defined()) {
    const Tensor weight = gather(tables.event_weights, events);
    value = value * weight;
    slope = slope * weight;
  }
  const Tensor sum = value.sum({1, 2}, true);
  penalties_.add_(sum);
  const auto count = static_cast<double>(events.size(1) * layout.targets);
  const Tensor factor = batch_factor<Tensor>(layout.loss, sum / typical_penalties_, count) / typical_penalties_;
  return (slope * sizes(output_units_) * factor).to(at::kFloat);
}

}  // namespace qrace::stacked
