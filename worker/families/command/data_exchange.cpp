#include "worker/families/command/data_exchange.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "worker/data/spec.hpp"
#include "worker/families/sampling.hpp"
#include "worker/metrics/score.hpp"

namespace qrace::command {
namespace {

/// A forest gives probabilities of exactly 0, whose logarithm would make the run diverge.
constexpr double kLeastProbability = std::numeric_limits<double>::epsilon();
/// A softmax in 32 bits may pass 1 by this much.
constexpr double kProbabilitySlack = 1e-5;

int count_classes(const data::DataLayout& layout) {
  return data::classifies(layout.loss) ? std::max(2, layout.outputs) : 0;
}

void to_logits(std::span<double> probabilities, bool is_binary) {
  for (double& value : probabilities) {
    if (value < 0 || value > 1 + kProbabilitySlack) {
      throw InputError("the model predicted {}, and a classifier must give probabilities; apply a {}", value,
                       is_binary ? "sigmoid" : "softmax");
    }
    const double probability = std::clamp(value, kLeastProbability, 1 - kLeastProbability);
    value = std::log(probability) - (is_binary ? std::log1p(-probability) : 0);
  }
}

}  // namespace

study::CandidateTraits read_exchange(Settings& settings, const data::DataLayout* data, bool is_persistent) {
  if (!is_persistent) throw SettingError(kPredictsKey, R"("predicts" needs persistent = true)");
  if (!data) throw SettingError(kPredictsKey, R"("predicts" needs the study to have a [data] table)");
  study::CandidateTraits traits;
  traits.certifiable = families::read_sampling(settings, *data).vary == families::Vary::both;
  return traits;
}

void DataExchange::add_to(Json& request) {
  const data::Dataset& data = events_.dataset();
  Json& parameters = request.at("parameters");
  Settings settings(parameters, "[[candidates]]");
  const auto sampling = families::read_sampling(settings, data.layout);
  for (const char* key : {kPredictsKey, "train_size", "vary"}) parameters.erase(key);
  if (sampling.vary == families::Vary::subsample) request["seed"] = 0;

  // The draw of a built-in model, as rows of the pool.
  std::vector<std::uint32_t> all_rows(data.pool.size());
  std::iota(all_rows.begin(), all_rows.end(), 0);
  data::Dataset numbered;
  numbered.pool = all_rows;
  Random random(sampling.subsample_seed(job_.seed));
  const auto rows = families::draw_subsample(numbered, sampling.train_size, random);
  rows_.file().write({reinterpret_cast<const char*>(rows.data()), std::span(rows).size_bytes()});

  const auto scored = metrics::scored_events(data, job_.scoring);
  Json shape = Json::array({scored.size()});
  if (data.layout.outputs > 1) shape.push_back(data.layout.outputs);
  request["data"] = {{"pool", events_.describe(data.pool)},
                     {"rows", {{"file", rows_.path()}, {"type", "uint32"}, {"shape", Json::array({rows.size()})}}},
                     {"test", events_.describe(scored)},
                     {"predictions", {{"file", predictions_.path()}, {"type", "float64"}, {"shape", shape}}},
                     {"classes", count_classes(data.layout)}};
}

std::vector<double> DataExchange::read_predictions() {
  const data::Dataset& data = events_.dataset();
  std::vector<double> values(metrics::scored_events(data, job_.scoring).size() * data.layout.outputs);
  const auto bytes = std::span(values).size_bytes();
  auto& file = predictions_.file();
  if (file.size() != bytes || file.read(0, reinterpret_cast<char*>(values.data()), bytes) != bytes) {
    throw InputError(
        R"(the "command" wrote {} bytes of predictions; it must write {} numbers of 8 bytes, and close the file )"
        "before it answers",
        file.size(), values.size());
  }
  if (count_classes(data.layout) > 0) to_logits(values, data.layout.outputs == 1);
  return values;
}

protocol::Outcome DataExchange::score(const Json& answer, const AnswerReader& reader) {
  if (!answer.contains(kPredictedKey) || answer[kPredictedKey] != true) {
    if (auto outcome = reader.from_object(answer); outcome.ending != protocol::Ending::trained) return outcome;
    throw InputError(R"(qrace scores a "command" that predicts, so it must answer "predicted": true, and no "loss")");
  }
  Json with_loss = answer;
  with_loss["loss"] = 0;
  auto said = reader.from_object(with_loss);
  if (said.ending != protocol::Ending::trained) return said;

  auto outcome = metrics::score(events_.dataset(), job_.scoring, read_predictions());
  outcome.curve = std::move(said.curve);
  for (auto& metric : said.metrics) {
    const bool is_ours =
        std::ranges::find(outcome.metrics, metric.name, &protocol::Metric::name) != outcome.metrics.end();
    outcome.metrics.push_back({(is_ours ? "own_" : "") + metric.name, metric.value});
  }
  return outcome;
}

}  // namespace qrace::command
