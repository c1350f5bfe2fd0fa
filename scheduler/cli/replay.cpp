#include <array>

#include "scheduler/cli/options.hpp"
#include "scheduler/cli/race_options.hpp"
#include "scheduler/replay/csv.hpp"
#include "scheduler/replay/series.hpp"
#include "scheduler/replay/source.hpp"

namespace qrace {
namespace {

constexpr std::uint64_t kMostRepeats = 1'000'000;
constexpr std::uint64_t kMostSlots = 10'000'000;

void describe(po::options_description& options) {
  const auto count = [] { return po::value<std::string>()->value_name("N"); };
  auto add = options.add_options();
  add("repeats", count()->default_value("1"), "how many races to run");
  add("seed", po::value<std::int64_t>()->value_name("N")->default_value(1), "the seed of the draws");
  add("slots", count()->default_value("1"), "trainings at a time, for the makespan");
  add("max-runs", count(), "stop each race after this many counted runs");
  add("candidate-columns", text_value("A,B"), "the columns that together name a candidate (default: candidate)");
  add("loss-column", text_value("NAME"), "default: loss. For a column for each seed, a list or a pattern: 'loss_*'");
  add("empty-loss", text_value("WHAT")->default_value("refuse"), "what an empty loss means: failed, or skip");
  describe_race_options(options);
}

std::uint64_t count_up_to(std::uint64_t most, const po::variables_map& options, const std::string& name) {
  const auto count = count_option(options, name).value();
  if (count > most) throw InputError("--{} is {}; the most is {}", name, count, most);
  return count;
}

TableFormat read_format(const po::variables_map& options) {
  TableFormat format;
  const auto read_names = [&](const char* option, std::vector<std::string>& names) {
    if (!options.contains(option)) return;
    CsvRows list(options[option].as<std::string>(), ',');
    if (!list.next() || list.fields().empty()) throw InputError("--{} is empty; name a column", option);
    names = list.fields();
  };
  read_names("candidate-columns", format.candidate_columns);
  read_names("loss-column", format.loss_columns);
  constexpr std::array<std::string_view, 3> kEmptyLossNames{"refuse", "failed", "skip"};
  format.empty_loss = Settings({{"--empty-loss", options["empty-loss"].as<std::string>()}}, "the options")
                          .choice("--empty-loss", kEmptyLossNames, EmptyLoss::refuse);
  return format;
}

ExitStatus run(const po::variables_map& options, const protocol::WorkerApi& /*workshop*/) {
  const auto repeats = count_up_to(kMostRepeats, options, "repeats");
  const ReplayOptions replay_options{static_cast<std::uint32_t>(count_up_to(kMostSlots, options, "slots")),
                                     count_option(options, "max-runs")};
  const auto source = read_table_source(options["TABLE"].as<std::string>(), read_format(options));
  const auto [config, settings] = read_race_options(options, source.guarantee);
  for (const auto& note : source.table.notes) fmt::print(stderr, "qrace: {}\n", note);
  const auto series = replay_series(source.table, config, replay_options, options["seed"].as<std::int64_t>(), repeats);
  if (wants_json(options)) {
    auto result = series_json(source.table, series);
    result.update(settings);
    result["table_notes"] = source.table.notes;
    print_json(result);
  } else {
    fmt::print("{}", series_text(source.table, series));
  }
  return exit_success;
}

}  // namespace

extern const Command replay_command{
    "replay", "Race a table of losses (CSV, or a log) without training anything", {"TABLE"}, describe, run};

}  // namespace qrace
