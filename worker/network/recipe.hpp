#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/random.hpp"
#include "worker/network/architecture.hpp"
#include "worker/network/optimizer.hpp"

namespace qrace {

/// What differs between the instances of a candidate. The order of the batches goes with the subsample.
enum class Vary { both, weights, subsample };
inline constexpr std::array<std::string_view, 3> kVaryNames{"both", "weights", "subsample"};

/// How an instance draws its events and its initial weights.
struct Sampling {
  std::size_t train_size = 0;
  Vary vary = Vary::both;

  Seed weights_seed(Seed run) const { return split(vary == Vary::subsample ? 0 : run, "weights"); }
  Seed subsample_seed(Seed run) const { return split(vary == Vary::weights ? 0 : run, "subsample"); }
};

/// Reads `train_size` and `vary`, which are recorded only where they are given.
Sampling read_sampling(Settings& settings, const DataLayout& data);

/// Reads `validation_fraction`, and gives that part of the subsample. Unless it is 0, both parts have an event if they
/// can.
std::size_t read_validation_size(Settings& settings, const Sampling& sampling, bool may_be_none);

/// `size` different events of the pool, in random order.
std::vector<std::uint32_t> draw_subsample(const Dataset& data, std::size_t size, Random& random);

/// A candidate of the `network` family.
struct Recipe {
  Architecture architecture;
  Descent descent;
  Sampling sampling;
  std::size_t batch_size = 32;
  std::size_t epochs = 50;
  std::size_t patience = 0;         ///< Stop after this many epochs without a better validation loss; 0 never does.
  std::size_t validation_size = 0;  ///< The events of the subsample that decide on stopping and are not trained on.

  std::size_t fit_size() const { return sampling.train_size - validation_size; }
  std::size_t batches() const { return (fit_size() + batch_size - 1) / batch_size; }
};

/// Throws SettingError.
Recipe read_recipe(Settings& settings, const DataLayout& data);

}  // namespace qrace
