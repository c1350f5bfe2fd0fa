#pragma once

#include <cstdint>
#include <unordered_map>

#include "common/base/run.hpp"

namespace qrace {

/// A set of runs. A candidate's instances are mostly consecutive, so 64 share a word.
class RunSet {
 public:
  /// False if the run was there already.
  bool insert(RunId run) {
    auto& word = words_[key_of(run)];
    const auto bit = bit_of(run);
    const bool fresh = (word & bit) == 0;
    word |= bit;
    return fresh;
  }

  bool contains(RunId run) const {
    const auto word = words_.find(key_of(run));
    return word != words_.end() && (word->second & bit_of(run)) != 0;
  }

  void erase(RunId run) { words_[key_of(run)] &= ~bit_of(run); }

 private:
  static std::uint64_t key_of(RunId run) { return std::uint64_t{run.candidate} << 32 | run.instance / 64; }
  static std::uint64_t bit_of(RunId run) { return std::uint64_t{1} << run.instance % 64; }

  std::unordered_map<std::uint64_t, std::uint64_t> words_;
};

}  // namespace qrace
