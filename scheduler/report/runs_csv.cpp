#include "scheduler/report/runs_csv.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/text.hpp"
#include "scheduler/report/measures.hpp"
#include "scheduler/report/phrases.hpp"

namespace qrace {
namespace {

std::string header(const std::vector<ParameterColumn>& columns, const Log& log) {
  std::vector<std::string> names{"candidate", "instance", "seed", "loss",  "ending",
                                 "counted",   "seconds",  "rank", "start", "finished_at"};
  const auto add = [&](std::string name, const char* prefix) {
    while (std::ranges::find(names, name) != names.end()) name.insert(0, prefix);
    names.push_back(std::move(name));
  };
  for (const auto& column : columns) add(column.key, "parameter_");
  for (const auto& [name, values] : log.metrics) add(name, "metric_");
  if (has_weights(log.study)) add("weights", "model_");
  std::ranges::transform(names, names.begin(), csv_text);
  return fmt::format("{}\n", fmt::join(names, ","));
}

std::string field(const Json& value) {
  if (value.is_null()) return {};
  return value.is_number() ? value.dump() : csv_text(describe_value(value));
}

}  // namespace

void write_runs_csv(const Digest& digest, const std::function<void(std::string_view)>& write) {
  const auto& log = digest.log;
  const auto& columns = digest.columns.parameters;
  write(header(columns, log));

  std::vector<std::vector<std::string>> fields(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::ranges::transform(columns[i].levels, std::back_inserter(fields[i]), field);
  }
  std::vector<std::size_t> order(log.runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t row) { return log.runs[row].run; });

  const bool weighed = has_weights(log.study);
  std::string line;
  for (const auto row : order) {
    const auto* run = &log.runs[row];
    const auto candidate = run->run.candidate;
    line = csv_text(log.study.candidates[candidate].name);
    fmt::format_to(std::back_inserter(line), FMT_COMPILE(",{},{},{},{},{:d},{},{},{},{}"), run->run.instance, run->seed,
                   study::oriented(log.study.config.guarantee, run->loss), name_of(run->ending), is_counted(log, *run),
                   run->seconds, run->rank, run->start, run->finished_at);
    for (std::size_t i = 0; i < columns.size(); ++i) (line += ',') += fields[i][columns[i].level_of[candidate]];
    for (const auto& [name, values] : log.metrics) {
      line += ',';
      if (!std::isnan(values[row])) fmt::format_to(std::back_inserter(line), FMT_COMPILE("{}"), values[row]);
    }
    if (weighed) line += ',';
    if (const auto count = log.study.candidates[candidate].weight_count) line += std::to_string(count);
    write(line += '\n');
  }
}

}  // namespace qrace
