#include "worker/families/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "common/base/text.hpp"

namespace qrace::families {
namespace {

constexpr double kDefaultValidationFraction = 0.1;
/// A pool of up to this many times the subsample is quicker to copy than to shuffle through a map.
constexpr std::size_t kMostCopiedPerDraw = 64;

}  // namespace

Sampling read_sampling(Settings& settings, const data::DataLayout& data) {
  Sampling sampling{.train_size = data.train_size};
  if (settings.has("train_size")) {
    sampling.train_size = settings.whole("train_size", {.least = 1});
    if (sampling.train_size > data.pool_size) {
      throw SettingError("train_size",
                         "\"train_size\" is {}, and the data leave {} to train on; lower it, or \"test_size\"",
                         sampling.train_size, counted(data.pool_size, "event"));
    }
  }
  if (settings.has("vary")) sampling.vary = settings.choice("vary", kVaryNames, Vary::both);
  return sampling;
}

std::size_t read_validation_size(Settings& settings, const Sampling& sampling, bool may_be_none) {
  const double fraction =
      settings.number("validation_fraction", may_be_none ? kFraction : kProbability, kDefaultValidationFraction);
  const std::size_t size = sampling.train_size;
  if (fraction == 0 || size < 2) return 0;
  return std::clamp<std::size_t>(std::llround(fraction * static_cast<double>(size)), 1, size - 1);
}

std::vector<std::uint32_t> draw_subsample(const data::Dataset& data, std::size_t size, Random& random) {
  if (data.pool.size() <= kMostCopiedPerDraw * size) {
    std::vector<std::uint32_t> pool(data.pool.begin(), data.pool.end());
    random.sample_to_front(std::span(pool), size);
    return {pool.data(), pool.data() + size};
  }
  // The same swaps, on only the places that they touch.
  std::vector<std::uint32_t> front(data.pool.data(), data.pool.data() + size);
  std::unordered_map<std::size_t, std::uint32_t> behind(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t place = i + random.below(data.pool.size() - i);
    std::swap(front[i], place < size ? front[place] : behind.try_emplace(place, data.pool[place]).first->second);
  }
  return front;
}

}  // namespace qrace::families
