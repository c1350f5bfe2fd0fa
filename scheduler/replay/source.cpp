#include "scheduler/replay/source.hpp"

#include "common/base/text.hpp"
#include "common/io/file.hpp"
#include "scheduler/log/log.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

constexpr std::size_t kLargestTable = 2'000'000'000;

TableSource from_log(const std::filesystem::path& file) {
  const Log log = read_log(file);
  TableSource source;
  for (const auto& [key, value] : log.study.settings.at("guarantee").items()) {
    if (study::certifies(log.study.config) || key == "direction" || key == "ideal") source.guarantee[key] = value;
  }
  // Runs that were not counted are left out: those that fail finish first, and would be too many among them.
  auto losses = counted_losses(log);
  for (std::size_t candidate = 0; candidate < losses.size(); ++candidate) {
    if (losses[candidate].empty()) continue;
    for (double& loss : losses[candidate]) loss = as_loss(loss);
    source.table.names.push_back(log.study.candidates[candidate].name);
    source.table.losses.push_back(std::move(losses[candidate]));
  }
  if (source.table.names.empty()) throw InputError("{}: this race has counted no run yet; resume it", file.string());
  if (const auto left_out = losses.size() - source.table.names.size()) {
    source.table.notes.push_back(fmt::format("leaving out {} with no counted run", counted(left_out, "candidate")));
  }
  orient(source.table, log.study.config.guarantee);
  return source;
}

}  // namespace

void orient(Table& table, const study::Guarantee& guarantee) {
  for (auto& losses : table.losses) {
    for (double& loss : losses) loss = as_loss(study::oriented(guarantee, loss));
  }
}

TableSource read_table_source(const std::filesystem::path& file, const TableFormat& format) {
  const auto text =
      io::read_text(file, kLargestTable, "a table may have 2 GB; keep only its candidate and loss columns");
  return text ? TableSource{parse_table(*text, file.string(), format)} : from_log(file);
}

}  // namespace qrace
