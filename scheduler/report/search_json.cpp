#include "scheduler/report/search_json.hpp"

#include <cmath>

#include "scheduler/log/growth.hpp"

namespace qrace {

Json search_json(const Log& log) {
  const study::Study& study = log.study;
  const study::Guarantee& guarantee = study.config.guarantee;
  double space = 0;
  std::size_t proposals = study.candidates.size();
  for (const auto& group : study::groups_of(study)) {
    space += group.space;
    proposals -= group.size;
  }
  Json json{{"confidence", nullptr},
            {"space", std::isinf(space) ? Json() : canonical_number(space)},
            {"proposals", proposals},
            {"places", Json::array()},
            {"cheapest", nullptr}};
  if (!study::certifies(study.config)) return json;

  const auto describe = [&](std::uint32_t candidate) -> Json {
    return {{"name", study.candidates[candidate].name},
            {"parameters", Json::parse(study.candidates[candidate].parameters)},
            {"loss_bound", study::oriented(guarantee, log.standing.candidates[candidate].ceiling)}};
  };
  json["confidence"] = study::confidence_of(study);
  const Podium podium = podium_of(log);
  for (const auto place : podium.places) json["places"].push_back(describe(place));
  if (podium.open == Question::none && podium.holder) {
    json["cheapest"] = describe(*podium.holder);
    json["cheapest"]["cost"] = canonical_number(study::costs_of(guarantee, {&study.candidates[*podium.holder], 1})[0]);
  }
  return json;
}

}  // namespace qrace
