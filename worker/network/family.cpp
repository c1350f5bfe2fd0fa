#include "worker/network/family.hpp"

#include "worker/network/cohort_trainer.hpp"
#include "worker/network/training.hpp"

namespace qrace {
namespace {

CandidateTraits read_network(Settings& settings, const DataLayout* data) {
  if (!data) throw SettingError("family", "the family \"network\" needs events to train on; add a [data] table");
  const Recipe recipe = read_recipe(settings, *data);
  return {.weight_count = recipe.architecture.weight_count(),
          .certifiable = recipe.sampling.vary == Vary::both,
          .cohort_key = cohort_key(recipe)};
}

TrainedSum train_model(Engine& engine, Settings& parameters, Seed seed) {
  auto [outcome, network] = train_network(engine, {read_recipe(parameters, engine.data().layout), seed});
  return {std::move(outcome), {std::move(network)}};
}

}  // namespace

const Family network_family{.name = "network",
                            .read = read_network,
                            .make_trainer = make_cohort_trainer<Training, read_recipe>,
                            .train_model = train_model};

}  // namespace qrace
