#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "common/platform/launcher.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/coordinator/launch.hpp"
#include "scheduler/log/resume.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/wording.hpp"
#include "scheduler/verify/retraining.hpp"
#include "scheduler/verify/verification.hpp"

namespace qrace {
namespace {

void describe_verify(po::options_description& options) {
  auto add = options.add_options();
  add("retrain", text_value("N"), "also train the winner N times on fresh seeds; alone, or under mpirun or srun");
  add("study", text_value("STUDY"),
      "where the study file is now, if it has moved: data and commands are found from there");
  describe_worker_options(options);
}

Retraining retrain(WorkerPool& pool, const Log& log, std::uint32_t count, const WorkerOptions& options) {
  const auto& summary = log.standing.summary;
  if (!study::certifies(log.study.config) || !front_runner(log) || summary.loss_bound == kInfinity) {
    throw InputError("--retrain tests a certified bound, and this race has none; verify it without --retrain");
  }
  constexpr std::string_view kMoved = "If the study has moved since the race, give its new path with --study";
  PoolInfo pool_info;
  try {
    pool_info = start_workers(pool, log.study, options);
  } catch (const InputError& error) {
    throw InputError("{}. {}", error.what(), kMoved);
  }
  check_same_setup(log, pool_info.data_fingerprint, pool_info.backend);
  fmt::print(stderr, "Training {} {}, {} at a time\n", log.study.candidates[*summary.winner].name,
             counted(count, "time"), pool_info.slots);
  const auto results = train_all(pool, log.study, fresh_runs(*summary.winner, count));
  // Failures are the winner's own only if a run that worked in the race still does.
  if (std::ranges::any_of(
          results, [](const protocol::Result& result) { return result.outcome.ending == protocol::Ending::failed; })) {
    const auto known = std::ranges::min(log.runs, {}, &LoggedRun::loss).run;
    if (const auto outcome = train_all(pool, log.study, {&known, 1})[0].outcome;
        outcome.ending == protocol::Ending::failed) {
      throw InputError("a run that worked in the race fails here, so nothing can be tested. {}. It said:\n{}", kMoved,
                       outcome.note);
    }
  }
  std::vector<double> losses(results.size());
  std::ranges::transform(results, losses.begin(), [](const protocol::Result& result) { return result.outcome.loss; });
  return judge_retraining(log.study.config.guarantee, summary.loss_bound, losses);
}

std::string retraining_text(const Log& log, const Retraining& test) {
  const auto& guarantee = log.study.config.guarantee;
  const auto fresh = counted(test.runs, "fresh training");
  const auto confidence = percent(guarantee.confidence);
  if (!study::by_quantile(guarantee)) {
    return fmt::format("{} have a capped mean of {} ({} interval {} to {}), against the bound of {}", fresh,
                       format_loss(test.estimate), confidence, format_loss(test.low, Rounding::down),
                       format_loss(test.high, Rounding::up), format_bound(log));
  }
  return fmt::format(
      "{} of {} are within the bound: {:.1f}% ({} interval {:.1f}% to {:.1f}%), against the {} certified",
      with_commas(test.within), fresh, 100 * test.estimate, confidence, std::floor(1000 * test.low) / 10,
      std::ceil(1000 * test.high) / 10, percent(guarantee.quantile));
}

std::string verification_text(const Verification& result, const std::optional<Retraining>& test) {
  if (!result.findings.empty()) {
    std::string text = "Not verified\n";
    for (const auto& finding : result.findings) text += fmt::format("  - {}\n", finding);
    return text;
  }
  const auto& log = *result.log;
  auto text = fmt::format("Verified: this follows from the logged losses\n\n{}", verdict_text(log));
  if (result.audit && study::by_quantile(log.study.config.guarantee)) {
    text += labelled(
        "risk",
        fmt::format("the log's rank tables err with probability at most {}; the confidence allows {:.6g}",
                    format_loss(result.audit->error_probability, Rounding::up), 1 - study::confidence_of(log.study)));
  }
  return test ? text + labelled("retrained", retraining_text(log, *test)) : text;
}

Json verification_json(const Verification& result, const std::optional<Retraining>& test) {
  auto json = result.findings.empty() || test ? race_json(*result.log) : Json::object();
  json["verified"] = result.findings.empty();
  json["findings"] = result.findings;
  json["error_probability"] = result.audit ? Json(result.audit->error_probability) : Json();
  if (test) {
    json["retrain"] = {{"runs", test->runs},
                       {"within", test->within},
                       {study::by_quantile(result.log->study.config.guarantee) ? "share" : "mean", test->estimate},
                       {"interval", {test->low, test->high}},
                       {"consistent", test->consistent}};
  }
  return json;
}

ExitStatus conclude_verification(const po::variables_map& options, const Verification& result,
                                 const std::optional<Retraining>& test) {
  if (wants_json(options)) {
    print_json(verification_json(result, test));
  } else {
    fmt::print("{}", verification_text(result, test));
  }
  return result.findings.empty() ? exit_success : exit_failure;
}

ExitStatus verify_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const std::filesystem::path file = options["RUN.h5"].as<std::string>();
  const auto count = count_option(options, "retrain");
  if (!count)
    return platform::launch_rank() == 0 ? conclude_verification(options, verify_file(file), {}) : exit_success;
  if (*count > study::kMostInstances)
    throw InputError("--retrain is {}; the most is {}", *count, study::kMostInstances);

  const auto workers = read_worker_options(options, file);
  return with_workers(api, [&](WorkerPool& pool) {
    auto result = verify_file(file);
    if (!result.findings.empty()) return conclude_verification(options, result, {});
    if (options.contains("study")) adopt_data_paths(result.log->study, options["study"].as<std::string>());
    const auto test = retrain(pool, *result.log, *count, workers);
    if (!test.consistent) {
      result.findings.push_back("retraining contradicts the certificate: " + retraining_text(*result.log, test));
    }
    return conclude_verification(options, result, test);
  });
}

}  // namespace

extern const Command verify_command{"verify",
                                    "Recompute a race's certificate from its losses, or test it on fresh trainings",
                                    {"RUN.h5"},
                                    describe_verify,
                                    verify_main};

}  // namespace qrace
