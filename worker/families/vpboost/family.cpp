#include "worker/families/family.hpp"

#include "worker/families/cohort_trainer.hpp"
#include "worker/families/vpboost/training.hpp"

namespace qrace::vpboost {
namespace {

/// A last layer that is solved for varies much less than a trained one.
constexpr double kNoise = 0.006;

study::CandidateTraits read(Settings& settings, const data::DataLayout* data) {
  if (!data) throw SettingError("family", "the family \"vpboost\" needs events to train on; add a [data] table");
  const auto recipe = read_recipe(settings, *data);
  return {.weight_count = recipe.learners * recipe.learner.weight_count(),
          .certifiable = recipe.sampling.vary == families::Vary::both,
          .cohort_key = cohort_key(recipe),
          .usual_noise = kNoise};
}

}  // namespace

extern const families::Family vpboost_family{.name = "vpboost",
                                             .read = read,
                                             .make_trainer = families::make_cohort_trainer<read_recipe>,
                                             .train_model = families::train_model<read_recipe>};

}  // namespace qrace::vpboost
