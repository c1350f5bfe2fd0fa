#pragma once

#include "common/base/error.hpp"
#include "worker/engines/engine.hpp"

namespace qrace::engines {

/// One thread's engines, the fastest first. Each is made when it is first needed.
class EngineChain {
 public:
  EngineChain(const data::Dataset& data, std::vector<EngineMaker> makers)
      : data_(&data), makers_(std::move(makers)), engines_(makers_.size()) {}

  const data::Dataset& data() const { return *data_; }

  /// The first engine of this kind that supports the architecture.
  template <class Kind = Engine>
  Kind& select(const nn::Architecture& architecture) {
    for (std::size_t i = 0; i < makers_.size(); ++i) {
      if (!engines_[i]) engines_[i] = makers_[i]();
      if (auto* engine = dynamic_cast<Kind*>(engines_[i].get()); engine && engine->supports(architecture)) {
        return *engine;
      }
    }
    throw Error("no engine can train \"{}\"", architecture.text);
  }

  Predictions predict(const nn::Network& network, Events events) {
    return *select(network.architecture).predict(network, events, [] { return true; });
  }

 private:
  const data::Dataset* data_;
  std::vector<EngineMaker> makers_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace qrace::engines
