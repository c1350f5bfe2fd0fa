#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "common/base/random.hpp"
#include "common/base/settings.hpp"
#include "worker/data/dataset.hpp"

namespace qrace::families {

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
Sampling read_sampling(Settings& settings, const data::DataLayout& data);

/// Reads `validation_fraction`, and gives that part of the subsample. Unless it is 0, both parts have an event if they
/// can.
std::size_t read_validation_size(Settings& settings, const Sampling& sampling, bool may_be_none);

/// `size` different events of the pool, in random order.
std::vector<std::uint32_t> draw_subsample(const data::Dataset& data, std::size_t size, Random& random);

}  // namespace qrace::families
