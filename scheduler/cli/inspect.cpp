#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "common/base/text.hpp"
#include "scheduler/cli/command.hpp"

namespace qrace {
namespace {

/// Some files have a dataset an event.
constexpr std::size_t kMostListed = 200;

/// All but the study is a comment, so the output is a study file whatever the names in the data are.
void print_comment(const std::string& text) {
  auto line = Json::parse(json_text(text)).get<std::string>();
  std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte); }, '?');
  fmt::print("# {}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

void print_inventory(const protocol::Inventory& inventory) {
  const auto& files = inventory.files;
  print_comment(files.size() == 1 ? files[0]
                                  : fmt::format("{}, the first of {}", files[0], counted(files.size(), "file")));
  const auto listed = std::span(inventory.items).first(std::min(inventory.items.size(), kMostListed));
  const auto shape = [](const protocol::Inventory::Item& item) {
    return fmt::format("{}", fmt::join(item.shape, " x "));
  };
  std::size_t name_width = 0;
  std::size_t shape_width = 0;
  for (const auto& item : listed) {
    name_width = std::max(name_width, item.name.size());
    shape_width = std::max(shape_width, shape(item).size());
  }
  for (const auto& item : listed) {
    print_comment(fmt::format("  {:{}}  {:{}}  {:7}  {}{}{}", item.name, name_width, shape(item),
                              std::max<std::size_t>(shape_width, 1), item.type, item.storage,
                              item.storage.empty() || item.fault.empty() ? "" : ": ", item.fault));
  }
  if (const auto more = inventory.items.size() - listed.size()) {
    print_comment(fmt::format("  and {} more, which --json lists", with_commas(more)));
  }
  fmt::print("\n{}", inventory.study);
  if (inventory.study.empty()) print_comment("No study to start from: " + inventory.why_no_study);
}

Json as_json(const protocol::Inventory& inventory) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json datasets = Json::array();
  for (const auto& item : inventory.items) {
    datasets.push_back({{"name", item.name},
                        {"type", item.type},
                        {"shape", item.shape},
                        {"storage", item.storage},
                        {"usable", item.is_usable},
                        {"fault", or_null(item.fault)}});
  }
  return {{"file", inventory.files[0]},
          {"files", inventory.files},
          {"datasets", datasets},
          {"study", or_null(inventory.study)},
          {"why_no_study", or_null(inventory.why_no_study)}};
}

ExitStatus inspect(const po::variables_map& options, const protocol::WorkerApi& api) {
  const auto inventory = api.take_inventory(options["DATA.h5..."].as<std::vector<std::string>>());
  wants_json(options) ? print_json(as_json(inventory)) : print_inventory(inventory);
  return exit_success;
}

}  // namespace

extern const Command inspect_command{"inspect",
                                     "List the datasets of HDF5 files, and print a study to start from",
                                     {"DATA.h5..."},
                                     [](po::options_description&) {},
                                     inspect};

}  // namespace qrace
