#include "worker/families/registry.hpp"

#include <optional>
#include <vector>

#include "worker/data/survey.hpp"

// Each is defined in the folder of its name.
namespace qrace::network {
extern const families::Family network_family;
}
namespace qrace::vpboost {
extern const families::Family vpboost_family;
}
namespace qrace::command {
extern const families::Family command_family;
}

namespace qrace::families {
namespace {

const std::vector<const Family*> kFamilies{
    &network::network_family,
    &vpboost::vpboost_family,
    &command::command_family,
};

}  // namespace

const Family& find_family(std::string_view name) {
  for (const auto* family : kFamilies) {
    if (family->name == name) return *family;
  }
  throw InputError("this build of qrace has no family \"{}\"; use one build on all nodes", name);
}

study::CandidateReader candidate_reader(Settings* data, const std::filesystem::path& directory) {
  const auto layout = data ? std::optional(data::read_layout(*data, directory)) : std::nullopt;
  std::vector<std::string_view> names;
  names.reserve(kFamilies.size());
  for (const auto* family : kFamilies) names.push_back(family->name);
  return [layout, names](Settings& settings) {
    return kFamilies[settings.choice("family", names)]->read(settings, layout ? &*layout : nullptr);
  };
}

}  // namespace qrace::families
