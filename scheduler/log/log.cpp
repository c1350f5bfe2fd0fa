#include "scheduler/log/log.hpp"

#include <algorithm>
#include <limits>

#include "scheduler/log/failures.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/log/journal.hpp"
#include "scheduler/log/log_file.hpp"

namespace qrace {
namespace {

constexpr std::uint32_t kInstancesWithCurves = 8;
constexpr std::size_t kLongestCurve = 50;
constexpr std::size_t kLongestNote = 1000;
constexpr int kMostReadings = 3;

/// The end of `text`, cut between two UTF-8 characters.
std::string end_of(const std::string& text) {
  std::size_t begin = text.size() - std::min(text.size(), kLongestNote);
  while (begin < text.size() && (text[begin] & 0xc0) == 0x80) ++begin;
  return text.substr(begin);
}

Log read_once(const Journal& journal, bool live) {
  // In this order nothing is missed: a writer renames its log into place before it removes a segment.
  const auto segments = journal.open_segments();
  Log log = read_log_file(journal.log_file());
  if (merge_segments(segments, log, Damage::refuse, live) > 0) log.standing = resume_race(log)->standing();
  auto& status = log.standing.summary.status;
  if (status == Status::running && !live && !journal.has_writer()) status = Status::interrupted;
  return log;
}

}  // namespace

Entry make_entry(const protocol::Result& result, Seed seed, int rank, double finished_at) {
  const auto& outcome = result.outcome;
  Entry entry{
      {result.run, seed, outcome.loss, result.seconds, static_cast<float>(finished_at), rank, 0, outcome.ending}};
  entry.run.engine = outcome.engine;
  entry.metrics = outcome.metrics;
  entry.profile = outcome.scores.profile;
  entry.note = end_of(outcome.note);
  if (result.run.instance < kInstancesWithCurves) {
    entry.epochs = outcome.curve.size();
    const auto points = std::min(outcome.curve.size(), kLongestCurve);
    for (std::size_t point = 1; point <= points; ++point) {
      entry.curve.push_back(outcome.curve[(point * entry.epochs - 1) / points]);
    }
  }
  return entry;
}

void add_entry(Log& log, Entry entry) {
  log.runs.push_back(entry.run);
  for (const auto& metric : entry.metrics) log.metrics.try_emplace(metric.name);
  for (auto& [name, values] : log.metrics) values.resize(log.runs.size(), std::numeric_limits<double>::quiet_NaN());
  for (const auto& metric : entry.metrics) log.metrics[metric.name].back() = metric.value;
  if (entry.run.start < log.starts.size()) {
    auto& seconds = log.starts[entry.run.start].seconds;
    seconds = std::max<double>(seconds, entry.run.finished_at);
  }
  if (!entry.curve.empty()) log.curves.push_back({entry.run.run, entry.epochs, std::move(entry.curve)});
  if (!entry.profile.empty()) log.profiles.push_back({entry.run.run, std::move(entry.profile)});
  if (!entry.note.empty()) log.notes.push_back({entry.run.run, std::move(entry.note)});
}

Json meaning_of(const study::Study& study) {
  Json settings = study.settings;
  if (auto& data = settings.at("data"); data.is_object()) {
    for (const char* key : study::kDataPathKeys) data.erase(key);
  }
  return settings;
}

std::uint64_t race_identity(const Log& log) {
  if (log.identity != 0) return log.identity;
  auto identity = split(split(split(0, meaning_of(log.study).dump()), log.data_fingerprint), log.backend);
  for (const auto& candidate : log.study.candidates) identity = split(identity, candidate.parameters);
  return identity;
}

Seed seed_of(const Log& log, RunId run) {
  return study::training_seed(log.study.seed, log.study.candidates.at(run.candidate), run.instance);
}

std::vector<std::vector<double>> counted_losses(const Log& log) {
  std::vector<std::vector<double>> losses;
  losses.reserve(log.standing.candidates.size());
  for (const auto& candidate : log.standing.candidates) losses.emplace_back(candidate.runs);
  for (const auto& run : log.runs) {
    if (is_counted(log, run)) losses[run.run.candidate][run.run.instance] = run.loss;
  }
  return losses;
}

bool is_final(Status status) {
  return status == Status::certified || status == Status::uncertified || status == Status::none_qualifies;
}

std::unique_ptr<Race> resume_race(const Log& log) {
  const auto budget = log.starts.back().max_runs;
  const auto failures = failures_of(log);
  auto race = std::make_unique<Race>(log.study.config, lineup_of(log), budget ? std::optional(budget) : std::nullopt,
                                     failures.set_aside_candidates());
  for (const auto& run : log.runs) race->record(run.run, failures.loss_of(run));
  return race;
}

Log read_log(const std::filesystem::path& file) {
  const Journal journal(file);
  const bool live = journal.has_writer();
  // Over NFS, a file goes stale under its reader when a writer on another host replaces it.
  for (int attempt = 1; live && attempt < kMostReadings; ++attempt) {
    try {
      return read_once(journal, live);
    } catch (const Error&) {
      continue;
    }
  }
  return read_once(journal, live);
}

}  // namespace qrace
