#include "worker/families/vpboost/projection.hpp"

#include <algorithm>
#include <numeric>

namespace qrace::vpboost {
namespace {

/// The diagonal grows by this share of itself, which outweighs its rounding however large the features are beside λ.
constexpr double kRoundingGuard = 1e-12;

}  // namespace

Projection::Projection(const Quadratic& quadratic, std::size_t features)
    : quadratic_(&quadratic),
      width_(features + 1),
      pitch_(padded_row(width_)),
      coupled_pitch_(quadratic.couplings.empty() ? 0 : padded_row(quadratic.outputs * width_)),
      pull_(quadratic.outputs * pitch_),
      grams_(quadratic.outputs * pitch_ * pitch_),
      coupled_gram_(coupled_pitch_ * coupled_pitch_),
      last_layer_(pull_.size()) {}

void Projection::clear() {
  events_ = 0;
  for (auto* sums : {&pull_, &grams_, &coupled_gram_}) std::ranges::fill(*sums, 0);
}

void Projection::add(std::span<const std::uint32_t> places, std::span<const float> features) {
  events_ += places.size();
  rows_.resize(places.size() * pitch_);
  column_.resize(places.size());
  const Rows rows{rows_.data(), places.size(), pitch_};
  widen(features.data(), width_ - 1, rows);
  for (std::size_t output = 0; output < quadratic_->outputs; ++output) {
    const auto gather = [&](const std::vector<double>& table) {
      std::ranges::transform(places, column_.begin(),
                             [&](auto place) { return table[place * quadratic_->outputs + output]; });
      return column_.data();
    };
    add_rows(rows, gather(quadratic_->slopes), &pull_[output * pitch_]);
    add_gram(rows, gather(quadratic_->curvatures), &grams_[output * pitch_ * pitch_]);
  }
  if (coupled_pitch_ > 0) add_couplings(places);
}

void Projection::add_couplings(std::span<const std::uint32_t> places) {
  coupled_rows_.resize(places.size() * coupled_pitch_);
  for (std::size_t event = 0; event < places.size(); ++event) {
    const double* row = &rows_[event * pitch_];
    double* next = &coupled_rows_[event * coupled_pitch_];
    for (const double coupling :
         std::span(quadratic_->couplings).subspan(places[event] * quadratic_->outputs, quadratic_->outputs)) {
      next = std::transform(row, row + width_, next, [&](double feature) { return coupling * feature; });
    }
  }
  std::ranges::fill(column_, 1);
  add_gram({coupled_rows_.data(), places.size(), coupled_pitch_}, column_.data(), coupled_gram_.data());
}

void Projection::solve_outputs(std::size_t first, std::size_t count, double lambda) {
  const std::size_t size = count * width_;
  matrix_.assign(size * size, 0);
  column_.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t output = first + i / width_;
    const std::size_t within = i % width_;
    double* row = &matrix_[i * size];
    std::copy_n(&grams_[(output * pitch_ + within) * pitch_], within + 1, row + i - within);
    row[i] += kRoundingGuard * row[i] + lambda * quadratic_->stiffness[output] * static_cast<double>(events_);
    for (std::size_t j = 0; coupled_pitch_ > 0 && j <= i; ++j) row[j] -= coupled_gram_[i * coupled_pitch_ + j];
    column_[i] = -pull_[output * pitch_ + within];
  }
  solve_positive(matrix_, column_);
  for (std::size_t k = 0; k < count; ++k) std::copy_n(&column_[k * width_], width_, &last_layer_[(first + k) * pitch_]);
}

double Projection::solve(double lambda) {
  const std::size_t together = coupled_pitch_ > 0 ? quadratic_->outputs : 1;
  for (std::size_t first = 0; first < quadratic_->outputs; first += together) solve_outputs(first, together, lambda);
  return std::inner_product(pull_.begin(), pull_.end(), last_layer_.begin(), 0.0) / static_cast<double>(2 * events_);
}

void Projection::gradient(std::span<const std::uint32_t> places, double factor, std::span<float> result) {
  const std::size_t outputs = quadratic_->outputs;
  const std::size_t features = width_ - 1;
  column_.resize(places.size() * outputs);
  for (std::size_t k = 0; k < outputs; ++k) {
    multiply_rows({rows_.data(), places.size(), pitch_}, &last_layer_[k * pitch_], &column_[k], outputs);
  }
  quadratic_->gradient(places, column_);

  factor /= static_cast<double>(events_);
  std::ranges::fill(result, 0);
  for (std::size_t k = 0; k < outputs; ++k) {
    const double* weights = &last_layer_[k * pitch_];
    for (std::size_t event = 0; event < places.size(); ++event) {
      const double slope = factor * column_[event * outputs + k];
      float* row = &result[event * features];
      for (std::size_t j = 0; j < features; ++j) row[j] += static_cast<float>(slope * weights[j]);
    }
  }
}

}  // namespace qrace::vpboost
