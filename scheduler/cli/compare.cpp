#include <algorithm>
#include <array>
#include <boost/make_shared.hpp>

#include "common/base/text.hpp"
#include "common/io/file.hpp"
#include "common/platform/launcher.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/cli/race_options.hpp"
#include "scheduler/cli/table_options.hpp"
#include "scheduler/compare/fresh_runs.hpp"
#include "scheduler/compare/report.hpp"
#include "scheduler/coordinator/launch.hpp"
#include "scheduler/log/resume.hpp"
#include "scheduler/replay/source.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

/// The keys of [guarantee] that a comparison has too.
const std::vector<std::string> kTerms{"criterion",  "quantile", "rival_quantile", "tolerance", "absolute_tolerance",
                                      "confidence", "loss_cap", "direction",      "ideal"};
constexpr std::uint32_t kLeastStepsAtOnce = 8;
constexpr double kSecondsBetweenLines = 10;

void describe_compare(po::options_description& options) {
  auto add = options.add_options();
  add("max-runs", text_value("N"), "stop after this many trainings of the two together");
  add("seed", po::value<std::int64_t>()->value_name("N")->default_value(1), "another one gives other trainings");
  add("study", text_value("STUDY"), "where the study file is now, if it has moved");
  po::options_description race;
  describe_race_options(race);
  for (auto key : kTerms) {
    std::ranges::replace(key, '_', '-');
    options.add(boost::make_shared<po::option_description>(race.find(key, false)));
  }
  describe_worker_options(options);
  describe_table_options(options);
}

/// The positions of A and B. A name may be cut short, as long as it fits one candidate.
std::array<std::uint32_t, 2> find_pair(const po::variables_map& options, std::span<const std::string> names,
                                       std::optional<std::uint32_t> winner = {}) {
  const auto find = [&](const char* argument) -> std::uint32_t {
    const auto& name = options[argument].as<std::string>();
    if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
    if (name == "winner" && winner) return *winner;
    const auto begins_so = [&](const std::string& whole) { return whole.starts_with(name); };
    const auto matches = std::ranges::count_if(names, begins_so);
    if (matches == 1) return std::ranges::find_if(names, begins_so) - names.begin();
    const auto& file = options["RUN.h5"].as<std::string>();
    if (matches > 1)
      throw InputError("{} has {} candidates that begin with \"{}\"; give more of the name", file, matches, name);
    throw InputError("{} has no candidate \"{}\"{}", file, name, did_you_mean(name, names));
  };
  const std::array pair{find("A"), find("B")};
  if (pair[0] == pair[1]) throw InputError("A and B are both {}; name two candidates", names[pair[0]]);
  return pair;
}

ExitStatus conclude_comparison(const po::variables_map& options, const compare::Comparison& comparison,
                               const compare::Subject& subject, const RaceOptions& terms) {
  if (wants_json(options)) {
    auto result = compare::comparison_json(comparison, subject);
    result["guarantee"] = terms.settings.at("guarantee");
    print_json(result);
  } else {
    fmt::print("{}", compare::comparison_text(comparison, subject));
  }
  return exit_success;
}

ExitStatus compare_rows(const po::variables_map& options) {
  auto source = read_table_source(options["RUN.h5"].as<std::string>(), read_table_format(options));
  const auto terms = read_race_options(options, Json::object());
  auto& table = source.table;
  orient(table, terms.config.guarantee);
  for (const auto& note : table.notes) fmt::print(stderr, "qrace: {}\n", note);
  const auto [one, other] = find_pair(options, table.names);

  compare::Comparison comparison(terms.config.guarantee, count_option(options, "max-runs"));
  Random random(options["seed"].as<std::int64_t>());
  const auto draw = [&](const std::vector<double>& rows) { return rows[random.below(rows.size())]; };
  while (!comparison.finished()) comparison.add({draw(table.losses[one]), draw(table.losses[other])});
  const auto scope = fmt::format("this is about the table alone: each training was a draw from A's {} or B's {}",
                                 counted(table.losses[one].size(), "row"), with_commas(table.losses[other].size()));
  return conclude_comparison(options, comparison, {{{{table.names[one]}, {table.names[other]}}}, scope}, terms);
}

/// The race's own terms, as far as the options leave them.
RaceOptions read_terms(const po::variables_map& options, const Log& log) {
  auto inherited = Json::object();
  for (const auto& [key, value] : log.study.settings.at("guarantee").items()) {
    const bool applies = study::certifies(log.study.config) || key == "direction" || key == "ideal";
    if (applies && std::ranges::count(kTerms, key) > 0) inherited[key] = value;
  }
  auto terms = read_race_options(options, inherited);
  if (terms.config.guarantee.direction != log.study.config.guarantee.direction) {
    throw InputError("--direction is the opposite of the race's own; leave it out");
  }
  return terms;
}

ExitStatus compare_trainings(const po::variables_map& options, const WorkerOptions& workers, WorkerPool& pool) {
  auto log = read_log(options["RUN.h5"].as<std::string>());
  if (options.contains("study")) adopt_data_paths(log.study, options["study"].as<std::string>());
  const auto terms = read_terms(options, log);
  std::vector<std::string> names(log.study.candidates.size());
  std::ranges::transform(log.study.candidates, names.begin(), &study::Candidate::name);
  const auto pair = find_pair(options, names, front_runner(log));
  compare::Comparison comparison(terms.config.guarantee, count_option(options, "max-runs"));
  compare::FreshRuns runs(log, pair, options["seed"].as<std::int64_t>(), pool);

  const auto pool_info = start_workers(pool, log.study, workers);
  check_same_setup(log, pool_info.data_fingerprint, pool_info.backend);
  const TrainerFiles unchanged(log, pool_info.files, {});
  fmt::print(stderr, "Comparing {} and {}, {} at a time\n", names[pair[0]], names[pair[1]],
             counted(pool_info.slots, "training"));
  const Stopwatch watch;
  for (double next_line = kSecondsBetweenLines; !comparison.finished();) {
    const auto steps = std::min(std::max(pool_info.slots, kLeastStepsAtOnce), comparison.steps_left());
    for (const auto& step : runs.train(steps)) {
      if (!comparison.finished()) comparison.add(step);
    }
    if (watch.seconds() < next_line) continue;
    next_line = 1.5 * watch.seconds();
    fmt::print(stderr, "{} of each so far\n", counted(comparison.steps(), "training"));
  }
  const auto contender = [&](std::uint32_t index) {
    return compare::Contender{names[index], Json::parse(log.study.candidates[index].parameters)};
  };
  return conclude_comparison(
      options, comparison,
      {{contender(pair[0]), contender(pair[1])}, "new trainings, scored on the same events as the race's"}, terms);
}

ExitStatus compare_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const std::filesystem::path file = options["RUN.h5"].as<std::string>();
  const auto workers = read_worker_options(options, file);
  const bool is_log = is_regular_file(file) && !io::read_text(file, SIZE_MAX, "");
  if (is_log) {
    return with_workers(api, [&](WorkerPool& pool) { return compare_trainings(options, workers, pool); });
  }
  return platform::launch_rank() == 0 ? compare_rows(options) : exit_success;
}

}  // namespace

extern const Command compare_command{"compare",
                                     "Train two candidates of a race until one is proven better, or they tie",
                                     {"RUN.h5", "A", "B"},
                                     describe_compare,
                                     compare_main};

}  // namespace qrace
