#include "scheduler/cli/options.hpp"
#include "scheduler/cli/race_options.hpp"
#include "scheduler/cli/table_options.hpp"
#include "scheduler/replay/series.hpp"
#include "scheduler/replay/source.hpp"

namespace qrace {
namespace {

constexpr std::uint64_t kMostRepeats = 1'000'000;
constexpr std::uint64_t kMostSlots = 10'000'000;

void describe_replay(po::options_description& options) {
  const auto count = [] { return po::value<std::string>()->value_name("N"); };
  auto add = options.add_options();
  add("repeats", count()->default_value("1"), "how many races to run");
  add("seed", po::value<std::int64_t>()->value_name("N")->default_value(1), "the seed of the draws");
  add("slots", count()->default_value("1"), "trainings at a time, for the makespan");
  add("max-runs", count(), "stop each race after this many counted runs");
  describe_table_options(options);
  describe_race_options(options);
}

std::uint64_t count_up_to(std::uint64_t most, const po::variables_map& options, const std::string& name) {
  const auto count = count_option(options, name).value();
  if (count > most) throw InputError("--{} is {}; the most is {}", name, count, most);
  return count;
}

ExitStatus replay_main(const po::variables_map& options, const protocol::WorkerApi& /*workshop*/) {
  const auto repeats = count_up_to(kMostRepeats, options, "repeats");
  const ReplayOptions replay_options{static_cast<std::uint32_t>(count_up_to(kMostSlots, options, "slots")),
                                     count_option(options, "max-runs")};
  auto source = read_table_source(options["TABLE"].as<std::string>(), read_table_format(options));
  const auto [config, settings] = read_race_options(options, source.guarantee);
  orient(source.table, config.guarantee);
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

extern const Command replay_command{"replay",
                                    "Race a table of losses (CSV, or a log) without training anything",
                                    {"TABLE"},
                                    describe_replay,
                                    replay_main};

}  // namespace qrace
