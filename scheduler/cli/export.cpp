#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"
#include "common/base/version.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/coordinator/backlog.hpp"
#include "scheduler/log/resume.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/wording.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

/// On another kind of processor a training ends elsewhere, and may miss the bound that it met in the race.
constexpr std::size_t kMostAttempts = 5;

void describe_export(po::options_description& options) {
  auto add = options.add_options();
  add("out", text_value("MODEL")->required(),
      "the model's file, .h5 or .onnx; for a command, a folder for its {output}");
  add("candidate", text_value("NAME"), "another candidate than the winner");
  add("instance", po::value<std::int64_t>()->value_name("N"), "one logged run of it (default: a typical one)");
  add("device", text_value("NAME"), "cpu, cuda, auto, torch-cpu or torch-cuda (default: that of the race)");
  add("study", text_value("STUDY"),
      "the study file as it is now, if it or its data have moved: only its paths are read");
}

std::string text_or(const po::variables_map& options, const char* name, const std::string& fallback) {
  return options.contains(name) ? options[name].as<std::string>() : fallback;
}

std::uint32_t choose_candidate(const Log& log, const po::variables_map& options) {
  const auto& file = options["RUN.h5"].as<std::string>();
  if (!options.contains("candidate")) {
    if (const auto front = front_runner(log)) return *front;
    throw InputError("{} has no winner. {}; name a candidate with --candidate", file, word_verdict(log).headline);
  }
  const auto& name = options["candidate"].as<std::string>();
  const auto found = std::ranges::find(log.study.candidates, name, &study::Candidate::name);
  if (found != log.study.candidates.end()) return found - log.study.candidates.begin();
  throw InputError("{} has no candidate \"{}\"; `qrace report` lists their names", file, name);
}

/// The certificate's bound, which speaks of the winner alone; else infinity.
double bound_of(const Log& log, std::uint32_t candidate) {
  return has_bound(log) && front_runner(log) == candidate ? log.standing.summary.loss_bound : kInfinity;
}

/// A certified mean is one of capped losses, and so is its bound.
bool meets_bound(const Log& log, std::uint32_t candidate, double loss) {
  const auto& guarantee = log.study.config.guarantee;
  const double cap = guarantee.criterion == study::Criterion::mean ? guarantee.loss_cap.value_or(kInfinity) : kInfinity;
  return loss < kInfinity && std::min(loss, cap) <= bound_of(log, candidate);
}

/// The counted runs that meet the bound, from the median outwards. The best would owe its place to luck on the test
/// set. If none was counted, look-ahead serves.
std::vector<LoggedRun> typical_runs(const Log& log, std::uint32_t candidate) {
  std::vector<LoggedRun> runs;
  std::ranges::copy_if(log.runs, std::back_inserter(runs), [&](const LoggedRun& run) {
    return run.run.candidate == candidate && (is_counted(log, run) || log.standing.candidates[candidate].runs == 0);
  });
  std::ranges::sort(runs, {}, [](const LoggedRun& run) { return std::pair(run.loss, run.run.instance); });
  const auto median = (std::ssize(runs) - 1) / 2;
  std::vector<LoggedRun> typical;
  for (std::ptrdiff_t step = 0; step < std::ssize(runs); ++step) {
    const LoggedRun& run = runs[step % 2 ? median + (step + 1) / 2 : median - step / 2];
    if (meets_bound(log, candidate, run.loss)) typical.push_back(run);
  }
  return typical;
}

std::vector<LoggedRun> choose_runs(const Log& log, std::uint32_t candidate, const po::variables_map& options) {
  const auto& file = options["RUN.h5"].as<std::string>();
  const auto& name = log.study.candidates[candidate].name;
  if (!options.contains("instance")) {
    auto runs = typical_runs(log, candidate);
    if (runs.empty()) throw InputError("{} has no run of {} that ended well; name one with --instance", file, name);
    runs.resize(std::min(runs.size(), kMostAttempts));
    return runs;
  }
  const auto instance = options["instance"].as<std::int64_t>();
  for (const auto& run : log.runs) {
    if (run.run.candidate == candidate && run.run.instance == instance) return {run};
  }
  throw InputError("{} has no instance {} of {}; the race counted {} of it, numbered from 0", file, instance, name,
                   counted(log.standing.candidates[candidate].runs, "run"));
}

/// A command's earlier {output} is cleared before it runs, so the race's own must not be chosen.
void check_outside_log(const fs::path& out, const std::string& log_file) {
  std::error_code ignored;
  for (const char* ending : {".outputs", ".journal"}) {
    const auto inside = relative(absolute(out / "."), fs::absolute(log_file + ending), ignored);
    if (inside.empty() || *inside.begin() == "..") continue;
    throw InputError("{}{} belongs to the race; choose an --out outside it", log_file, ending);
  }
}

std::string describe_role(const Log& log, std::uint32_t candidate) {
  const auto& summary = log.standing.summary;
  if (front_runner(log) != candidate) {
    return "not the winner, so the race promises nothing of it";
  }
  if (summary.status == Status::certified) return "the certified winner";
  if (is_final(summary.status)) return "the best of a race without a guarantee, so nothing is promised of it";
  return "only the leader of an unfinished race: it is not certified, and another candidate may be better";
}

std::string describe_loss(const Log& log, const protocol::Outcome& outcome, const LoggedRun& logged) {
  const auto& guarantee = log.study.config.guarantee;
  const double in_log = study::oriented(guarantee, logged.loss);
  const bool trained = outcome.ending == protocol::Ending::trained;
  const auto loss = trained ? format_score(guarantee, outcome.loss) : std::string(name_of(outcome.ending));
  if (outcome.loss == logged.loss) return loss + (trained ? ", the same as in the log, to the bit" : ", as in the log");
  if (outcome.ending == protocol::Ending::failed || outcome.ending == protocol::Ending::timed_out) {
    return fmt::format("{}, and the log has {}", loss, in_log);
  }
  return fmt::format(
      "{}, and the log has {}: the training did not repeat exactly, as happens on another kind of "
      "processor, on a GPU and in another release",
      trained ? fmt::format("{}", study::oriented(guarantee, outcome.loss)) : loss, in_log);
}

/// What is printed under --json, and stored in the model.
Json make_record(const Log& log, const LoggedRun& run, const protocol::Retrained& retrained) {
  const study::Candidate& candidate = log.study.candidates[run.run.candidate];
  const double bound = bound_of(log, run.run.candidate);
  const double loss = retrained.outcome.loss;
  const auto own = [&](double value) { return study::oriented(log.study.config.guarantee, value); };
  const auto verdict = word_verdict(log);
  auto metrics = Json::object();
  for (const auto& [name, value] : retrained.outcome.metrics) metrics[name] = value;
  return {{"status", name_of(log.standing.summary.status)},
          {"candidate", candidate.name},
          {"role", describe_role(log, run.run.candidate)},
          {"parameters", Json::parse(candidate.parameters)},
          {"instance", run.run.instance},
          {"seed", run.seed},
          {"ending", name_of(retrained.outcome.ending)},
          {"loss", own(loss)},
          {"logged_loss", own(run.loss)},
          {"matches_log", loss == run.loss},
          {"loss_bound", own(bound)},
          {"meets_bound", bound < kInfinity ? Json(meets_bound(log, run.run.candidate, loss)) : Json()},
          {"holdout_loss", retrained.holdout_loss ? Json(*retrained.holdout_loss) : Json()},
          {"weights", retrained.weight_count},
          {"seconds", run.seconds},
          {"metrics", metrics},
          {"citation", front_runner(log) == run.run.candidate ? Json(verdict.citation) : Json()},
          {"cautions", verdict.cautions},
          {"backend", retrained.backend},
          {"data_fingerprint", log.data_fingerprint},
          {"versions", version_text()}};
}

void print_export(const Log& log, const LoggedRun& run, const protocol::Retrained& retrained, const Json& record,
                  bool is_typical) {
  const auto say = [](std::string_view label, const std::string& text) { fmt::print("{}", labelled(label, text)); };
  const auto& name = log.study.candidates[run.run.candidate].name;
  fmt::print("Retrained instance {} of {}, {}\n", run.run.instance, name, describe_role(log, run.run.candidate));
  say("candidate", describe_parameters(record["parameters"]));
  if (is_typical) say("instance", "a typical one, chosen near the median of its runs and not for its luck");
  say(value_name(log.study.config.guarantee), describe_loss(log, retrained.outcome, run));
  if (!record["metrics"].empty()) say("metrics", describe_parameters(record["metrics"]));
  if (!retrained.outcome.note.empty()) say("note", retrained.outcome.note);
  if (const double bound = bound_of(log, run.run.candidate); bound < kInfinity) {
    const bool meets = meets_bound(log, run.run.candidate, retrained.outcome.loss);
    say("bound",
        fmt::format("it {} the bound of {}{}", meets ? "meets" : "MISSES", format_bound(log),
                    meets && retrained.outcome.loss > bound ? ", but only once it is capped at loss_cap" : ""));
  }
  if (retrained.holdout_loss) {
    say("holdout", format_loss(*retrained.holdout_loss) + " on events that had no part in the race");
  }
  for (const auto& caution : record["cautions"]) say("caution", caution.get<std::string>());
  if (retrained.write) {
    say("model", record["model"].is_null() ? "none is written, since the training did not end well"
                                           : fmt::format("{}, with {}", record["model"].get<std::string>(),
                                                         counted(retrained.weight_count, "parameter")));
  } else {
    say("output", record["output"].is_null() ? "the command left nothing in {output}; have it save its model there"
                                             : record["output"].get<std::string>());
  }
}

ExitStatus export_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const auto& log_file = options["RUN.h5"].as<std::string>();
  const fs::path out = options["out"].as<std::string>();
  if (out.empty()) throw InputError("--out is empty; it must name a file");
  check_outside_log(out, log_file);
  Log log = read_log(log_file);
  if (options.contains("study")) adopt_data_paths(log.study, options["study"].as<std::string>());
  const auto candidate = choose_candidate(log, options);
  const auto& name = log.study.candidates[candidate].name;
  const bool is_typical = !options.contains("instance");
  Settings device({{"--device", text_or(options, "device", device_of(log))}}, "the options");
  const auto folder = fs::path(text_or(options, "study", log.study.file)).parent_path();
  protocol::RetrainRequest request{.study = log.study,
                                   .study_directory = folder.empty() ? "." : folder,
                                   .data_fingerprint = log.data_fingerprint,
                                   .device = device.choice("--device", protocol::kDeviceNames, protocol::Device::cpu),
                                   .out = out};

  for (const LoggedRun& run : choose_runs(log, candidate, options)) {
    fmt::print(stderr, "retraining instance {} of {}, which took {:.2g} s in the race\n", run.run.instance, name,
               run.seconds);
    request.job = make_job(log.study, run.run);
    protocol::Retrained retrained = api.retrain(request);
    const bool trained = retrained.outcome.ending == protocol::Ending::trained;
    if (trained) retrained.outcome.loss = study::oriented(log.study.config.guarantee, retrained.outcome.loss);
    if (is_typical && retrained.outcome.ending == protocol::Ending::failed) {
      throw Error("instance {} of {} ended well in the race, and now fails: {}", run.run.instance, name,
                  retrained.outcome.note);
    }
    if (is_typical && !meets_bound(log, candidate, retrained.outcome.loss)) {
      fmt::print(stderr, "it is not good enough this time: {}\n", describe_loss(log, retrained.outcome, run));
      if (!retrained.outcome.note.empty()) fmt::print(stderr, "{}\n", retrained.outcome.note);
      continue;
    }
    Json record = make_record(log, run, retrained);
    if (retrained.write && trained) retrained.write(record);
    const auto output = out / name / std::to_string(run.run.instance);
    record["model"] = retrained.write && trained ? Json(out.string()) : Json();
    record["output"] = !retrained.write && is_directory(output) && !is_empty(output) ? Json(output.string()) : Json();
    wants_json(options) ? print_json(record) : print_export(log, run, retrained, record, is_typical);
    return trained ? exit_success : exit_failure;
  }
  throw Error("no retrained instance of {} was good enough to export; name one with --instance to have it anyway",
              name);
}

}  // namespace

extern const Command export_command{"export",
                                    "Retrain a race's winner, or any logged run, and write it as a model",
                                    {"RUN.h5"},
                                    describe_export,
                                    export_main};

}  // namespace qrace
