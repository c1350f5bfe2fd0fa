#include "worker/family.hpp"

#include "worker/network/cohort_trainer.hpp"
#include "worker/vpboost/training.hpp"

namespace qrace {
namespace {

CandidateTraits read(Settings& settings, const DataLayout* data) {
  if (!data) throw SettingError("family", "the family \"vpboost\" needs events to train on; add a [data] table");
  const auto recipe = vpboost::read_recipe(settings, *data);
  return {.weight_count = recipe.learners * recipe.learner.weight_count(),
          .certifiable = recipe.sampling.vary == Vary::both,
          .cohort_key = vpboost::cohort_key(recipe)};
}

TrainedSum train_model(Engine& engine, Settings& parameters, Seed seed) {
  return vpboost::boost_one(engine, {vpboost::read_recipe(parameters, engine.data().layout), seed});
}

}  // namespace

extern const Family vpboost_family{.name = "vpboost",
                                   .read = read,
                                   .make_trainer = make_cohort_trainer<vpboost::Training, vpboost::read_recipe>,
                                   .train_model = train_model};

}  // namespace qrace
