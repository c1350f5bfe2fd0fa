#include "worker/families.hpp"

#include <optional>
#include <vector>

#include "worker/data/survey.hpp"

namespace qrace {

// Each is defined in the folder of its name.
extern const Family network_family;
extern const Family vpboost_family;
extern const Family command_family;

namespace {

const std::vector<const Family*> kFamilies{
    &network_family,
    &vpboost_family,
    &command_family,
};

}  // namespace

const Family& find_family(std::string_view name) {
  for (const auto* family : kFamilies) {
    if (family->name == name) return *family;
  }
  throw InputError("this build of qrace has no family \"{}\"; use one build on all nodes", name);
}

CandidateReader candidate_reader(Settings* data, const std::filesystem::path& directory) {
  const auto layout = data ? std::optional(read_layout(*data, directory)) : std::nullopt;
  std::vector<std::string_view> names;
  names.reserve(kFamilies.size());
  for (const auto* family : kFamilies) names.push_back(family->name);
  return [layout, names](Settings& settings) {
    return kFamilies[settings.choice("family", names)]->read(settings, layout ? &*layout : nullptr);
  };
}

}  // namespace qrace
