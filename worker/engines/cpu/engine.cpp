#include "worker/engines/cpu/engine.hpp"

#include <algorithm>

#include "worker/engines/cpu/pipeline.hpp"
#include "worker/nn/loss.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace qrace::cpu {
namespace {

/// Treats denormal numbers as zero while it lives. The state of a dead unit decays into them, and x86 is slow there.
class FlushDenormals {
#ifdef __SSE2__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kResults | kOperands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kResults = 0x8000;
  static constexpr unsigned kOperands = 0x40;
  unsigned saved_ = _mm_getcsr();
#endif
};

/// Its members take turns.
class CpuCohort final : public host_loop::Cohort {
 public:
  CpuCohort(std::span<const nn::Network> networks, host_loop::CohortEngine& engine)
      : data_(engine.data()),
        outputs_(networks.front().architecture.outputs()),
        couples_events_(networks.front().architecture.has(nn::Layer::Kind::batch_norm)) {
    for (const nn::Network& network : networks) members_.emplace_back(network, engine);
  }

  void begin_epoch(const host_loop::Epoch& epoch) override {
    epoch_ = epoch;
    sums_.assign(members_.size(), 0);
  }

  void train_batch(std::size_t batch) override {
    [[maybe_unused]] const FlushDenormals flush;
    const std::size_t count = epoch_.events.size() / members_.size();
    const std::size_t first = batch * epoch_.batch_size;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      Pipeline& member = members_[i];
      const std::size_t size = std::min(epoch_.batch_size, count - first);
      // The loss of the whole batch only scales the gradient, so each slice can go backward while it is in the cache.
      const std::size_t slice = couples_events_ ? size : slice_size();
      double sum = 0;
      for (std::size_t done = 0; done < size; done += slice) {
        if (done > 0 && !epoch_.go_on()) return;
        sum += add_gradient(member, i * count + first + done, std::min(slice, size - done));
      }
      sums_[i] += sum;
      const double factor = nn::batch_factor(epoch_.objective.loss, sum / member.scaling().penalty,
                                             static_cast<double>(size * data_.layout.targets));
      member.update(epoch_.rule, epoch_.steps[batch * members_.size() + i], static_cast<float>(factor));
    }
  }

  std::vector<double> end_epoch() override { return sums_; }

  std::vector<float> forward(std::span<const std::uint32_t> events) override {
    [[maybe_unused]] const FlushDenormals flush;
    const std::size_t count = events.size() / members_.size();
    std::vector<float> outputs(events.size() * outputs_);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      members_[i].forward(events.subspan(i * count, count), outputs.data() + i * count * outputs_);
    }
    return outputs;
  }

  void descend(std::span<const float> gradient, nn::UpdateRule rule, std::span<const nn::Step<float>> steps) override {
    [[maybe_unused]] const FlushDenormals flush;
    const std::size_t each = gradient.size() / members_.size();
    for (std::size_t i = 0; i < members_.size(); ++i) {
      members_[i].backward(gradient.subspan(i * each, each));
      members_[i].update(rule, steps[i], 1);
    }
  }

  std::size_t slice_size() const override { return members_.front().slice_size(); }

  std::vector<float> weights(std::size_t member) const override { return members_[member].weights(); }

  void keep(std::span<const std::size_t> members) override {
    std::vector<Pipeline> kept;
    for (const std::size_t member : members) kept.push_back(std::move(members_[member]));
    members_ = std::move(kept);
  }

 private:
  /// Returns the sum of the events' weighted penalties, and adds its gradient, in the network's units, to the member's.
  double add_gradient(Pipeline& member, std::size_t first, std::size_t count) {
    const auto events = epoch_.events.subspan(first, count);
    values_.resize(events.size() * outputs_);
    row_.resize(outputs_);
    member.forward(events, values_.data(), true, epoch_.keys.empty() ? epoch_.keys : epoch_.keys.subspan(first, count));
    const auto& units = member.scaling().outputs;
    const double gain = 1 / member.scaling().penalty;
    double sum = 0;
    float* values = values_.data();
    for (const auto event : events) {
      for (std::size_t i = 0; i < outputs_; ++i) row_[i] = units[i].in_file(values[i]);
      sum += nn::weighted_penalty(data_, epoch_.objective, event, row_);
      for (std::size_t i = 0; i < outputs_; ++i) *values++ = static_cast<float>(row_[i] * units[i].size * gain);
    }
    member.backward(values_);
    return sum;
  }

  const data::Dataset& data_;
  std::size_t outputs_;
  bool couples_events_;  ///< Whether a batch must pass through whole.
  std::vector<Pipeline> members_;
  host_loop::Epoch epoch_;
  std::vector<double> sums_;
  std::vector<float> values_;
  std::vector<double> row_;
};

class CpuEngine final : public host_loop::CohortEngine {
 public:
  using host_loop::CohortEngine::CohortEngine;

  protocol::Device kind() const override { return protocol::Device::cpu; }
  bool supports(const nn::Architecture& /*architecture*/) const override { return true; }

  std::unique_ptr<host_loop::Cohort> make_cohort(std::span<const nn::Network> networks) override {
    return std::make_unique<CpuCohort>(networks, *this);
  }
};

}  // namespace

std::string instruction_set() { return kernels().instruction_set; }

std::unique_ptr<host_loop::CohortEngine> make_engine(const data::Dataset& data) {
  return std::make_unique<CpuEngine>(data);
}

}  // namespace qrace::cpu
