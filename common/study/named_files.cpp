#include "common/study/named_files.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include <filesystem>
#include <set>
#include <utility>

#include "common/study/template.hpp"

namespace qrace::study {
namespace {

constexpr std::size_t kLongestPath = 4096;
/// Stands for {seed} and {output}, which differ from run to run. No path holds it.
constexpr char kPerRun = '\0';

void add_path(const std::string& text, std::set<std::string>& paths) {
  const bool is_number = text.find_first_not_of("0123456789.e+-") == std::string::npos;
  if (is_number || text.size() > kLongestPath || text.starts_with('-') || text.find(kPerRun) != std::string::npos)
    return;
  auto path = std::filesystem::path(text).lexically_normal().string();
  if (!path.starts_with("/dev/") && !path.starts_with("/proc/") && !path.starts_with("/sys/"))
    paths.insert(std::move(path));
}

void add_words(const std::vector<std::string>& words, std::set<std::string>& paths) {
  bool is_module = false;
  for (const auto& word : words) {
    add_path(word, paths);
    add_path(word.substr(word.find('=') + 1), paths);
    std::vector<std::string> parts;
    boost::split(parts, word, boost::is_any_of(" \t\n\"'=;&|<>(),@"), boost::token_compress_on);
    for (const auto& part : parts) {
      add_path(part, paths);
      if (std::exchange(is_module, part == "-m")) {
        for (const char* end : {".py", "/__main__.py"}) add_path(boost::replace_all_copy(part, ".", "/") + end, paths);
      }
    }
  }
}

}  // namespace

std::vector<std::string> named_files(std::span<const Candidate> candidates) {
  const Json per_run = std::string(1, kPerRun);
  std::set<std::string> paths;
  for (const auto& candidate : candidates) {
    if (candidate.parameters.find("\"command\":") == std::string::npos) continue;
    const auto parameters = Json::parse(candidate.parameters);
    std::vector<std::string> words;
    for (const auto& word : parameters.value("command", Json::array())) {
      words.push_back(Template(as_text(word), "command").fill([&](const std::string& field) -> const Json& {
        return parameters.contains(field) ? parameters[field] : per_run;
      }));
    }
    add_words(words, paths);
    // A persistent command gets these in its requests.
    for (const auto& [key, value] : parameters.items()) {
      if (value.is_string() && key != "family") add_path(value, paths);
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace qrace::study
