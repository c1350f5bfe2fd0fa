#pragma once

#include <any>
#include <mutex>
#include <string>
#include <unordered_map>

namespace qrace::families {

/// The recipes that a worker's trainers have parsed, by their candidates' parameters. Any thread may use it.
class RecipeCache {
 public:
  template <class Recipe, class Parse>
  Recipe find_or_add(const std::string& parameters, const Parse& parse) {
    const std::lock_guard lock(mutex_);
    auto entry = recipes_.find(parameters);
    if (entry == recipes_.end()) {
      if (recipes_.size() == kMostRecipes) recipes_.clear();
      entry = recipes_.emplace(parameters, parse()).first;
    }
    return std::any_cast<const Recipe&>(entry->second);
  }

 private:
  /// Some tens of megabytes. Most candidates of a larger study are trained only once or twice.
  static constexpr std::size_t kMostRecipes = 1 << 14;

  std::mutex mutex_;
  std::unordered_map<std::string, std::any> recipes_;
};

}  // namespace qrace::families
