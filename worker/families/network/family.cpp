#include "worker/families/network/family.hpp"

#include "worker/families/cohort_trainer.hpp"
#include "worker/families/network/training.hpp"

namespace qrace::network {
namespace {

study::CandidateTraits read_network(Settings& settings, const data::DataLayout* data) {
  if (!data) throw SettingError("family", "the family \"network\" needs events to train on; add a [data] table");
  const Recipe recipe = read_recipe(settings, *data);
  return {.weight_count = recipe.architecture.weight_count(),
          .certifiable = recipe.sampling.vary == families::Vary::both,
          .cohort_key = cohort_key(recipe)};
}

}  // namespace

const families::Family network_family{.name = "network",
                                      .read = read_network,
                                      .make_trainer = families::make_cohort_trainer<read_recipe>,
                                      .train_model = families::train_model<read_recipe>};

}  // namespace qrace::network
