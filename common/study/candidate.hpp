#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "common/base/random.hpp"
#include "common/base/settings.hpp"

namespace qrace::study {

/// By this share a network's loss typically varies from training to training. Only forecasts use it.
inline constexpr double kUsualNoise = 0.04;

struct Candidate {
  std::string name;                ///< Short, and a function of `parameters` alone.
  std::string parameters;          ///< A canonical JSON object: sorted keys, `family`, defaults filled in.
  std::uint64_t weight_count = 0;  ///< The model's trainable parameters; 0 where the family cannot know.
  /// A JSON object: where it lies on the axes of the first block that gave it. Templates are as they were written,
  /// and an axis that had no part in this candidate is left out.
  std::string axes = "{}";
  std::string cohort_key;            ///< See CandidateTraits. Logs do not store it.
  double usual_noise = kUsualNoise;  ///< Likewise.
  Seed salt = 0;                     ///< That of its Group.
};

/// Ten letters and digits. Two of 100,000 candidates share a name in about one study of 150,000, and the later one
/// then takes that of its next `attempt`. Logs store names, so they must never change.
std::string candidate_name(std::string_view parameters, Seed attempt = 0);

/// The seed of one training. Through the salt it depends on the candidates that joined the race with this one, and on
/// the quantiles, so a shortlist never meets the losses that chose it.
inline Seed training_seed(Seed study, const Candidate& candidate, std::uint32_t instance) {
  return split(split(study ^ candidate.salt, candidate.parameters), instance);
}

/// What a model family says of a candidate that it has read.
struct CandidateTraits {
  std::uint64_t weight_count = 0;
  /// False if it holds its initial weights or its subsample fixed. Such a study is never certified.
  bool certifiable = true;
  /// Candidates that have the same can be trained in one cohort. An empty one matches no other.
  std::string cohort_key;
  double usual_noise = kUsualNoise;
};

/// Reads `family` and that family's keys from one point of a grid, and checks them against the data's shape.
/// Throws SettingError.
using CandidateReader = std::function<CandidateTraits(Settings&)>;

}  // namespace qrace::study
