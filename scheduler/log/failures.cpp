#include "scheduler/log/failures.hpp"

#include <algorithm>

namespace qrace {
namespace {

constexpr std::size_t kLongestCauseLine = 200;

Json json_of(RunId run) { return {{"candidate", run.candidate}, {"instance", run.instance}}; }

std::uint32_t candidate_in(const Json& number, const Log& log) {
  const auto candidate = number.get<std::uint32_t>();
  if (candidate >= log.study.candidates.size()) throw InputError("the log's failures name no candidate of its own");
  return candidate;
}

RunId run_in(const Json& item, const Log& log) {
  return {candidate_in(item.at("candidate"), log), item.at("instance")};
}

void apply(const Json& body, const Log& log, Failures& failures) {
  const auto list = [&](const char* key) { return body.value(key, Json::array()); };
  for (const auto& item : list("failed")) {
    const auto run = run_in(item, log);
    failures.failed[run] = {run, item.at("rank"), item.at("ending"), item.at("cause")};
  }
  for (const auto& item : list("excused")) failures.failed.erase(run_in(item, log));
  for (const auto& item : list("restored")) failures.set_aside.erase(candidate_in(item, log));
  for (const auto& item : list("set_aside")) {
    const auto candidate = candidate_in(item.at("candidate"), log);
    failures.set_aside[candidate] = {candidate, item.at("cause"), item.at("may_recover")};
  }
}

/// Cut between two UTF-8 characters.
std::string_view shortened(std::string_view line) {
  auto size = std::min(line.size(), kLongestCauseLine);
  while (size > 0 && size < line.size() && (line[size] & 0xc0) == 0x80) --size;
  return line.substr(0, size);
}

}  // namespace

Record make_record(const FailureNews& news) {
  Record record{.kind = std::string(kFailuresRecord), .voids = news.voided};
  for (const auto& [run, rank, ending, note] : news.failed) {
    auto item = json_of(run);
    item.update({{"rank", rank}, {"ending", ending}, {"cause", cause_of(ending, note)}});
    record.body["failed"].push_back(std::move(item));
  }
  for (const auto run : news.excused) record.body["excused"].push_back(json_of(run));
  for (const auto candidate : news.restored) record.body["restored"].push_back(candidate);
  for (const auto& [candidate, cause, may_recover] : news.set_aside) {
    record.body["set_aside"].push_back({{"candidate", candidate}, {"cause", cause}, {"may_recover", may_recover}});
  }
  return record;
}

std::vector<std::uint32_t> Failures::set_aside_candidates() const {
  std::vector<std::uint32_t> candidates;
  candidates.reserve(set_aside.size());
  for (const auto& [candidate, left_out] : set_aside) candidates.push_back(candidate);
  return candidates;
}

Failures failures_of(const Log& log) {
  Failures failures;
  try {
    for (const auto* record : records_of(log, kFailuresRecord)) apply(record->body, log, failures);
  } catch (const Json::exception& error) {
    throw InputError("the log has a damaged record of failures: {}", error.what());
  }
  return failures;
}

Doubts doubts_of(const Log& log) {
  const auto failures = failures_of(log);
  Doubts doubts{.set_aside = failures.set_aside_candidates()};
  for (const auto& run : log.runs) {
    if (failures.loss_of(run).interval && is_counted(log, run)) doubts.intervals.insert(run.run);
  }
  return doubts;
}

std::vector<LeftOut> crashed_candidates(const Log& log) {
  auto found = failures_of(log).set_aside;
  const auto& standings = log.standing.candidates;
  std::vector<std::uint32_t> crashes(standings.size());
  std::map<RunId, protocol::Ending> first_runs;
  for (const auto& run : log.runs) {
    if (run.ending == protocol::Ending::trained || run.ending == protocol::Ending::diverged || !is_counted(log, run))
      continue;
    ++crashes[run.run.candidate];
    if (run.run.instance == 0) first_runs[run.run] = run.ending;
  }
  std::map<RunId, std::string_view> notes;
  for (const auto& note : log.notes) {
    if (first_runs.contains(note.run)) notes[note.run] = note.text;
  }
  for (const auto& [run, ending] : first_runs) {
    const auto& standing = standings[run.candidate];
    const bool has_left = standing.fate == Fate::eliminated || is_final(log.standing.summary.status);
    if (!has_left || crashes[run.candidate] < standing.runs) continue;
    found.try_emplace(run.candidate, LeftOut{run.candidate, "it never gave a loss: " + cause_of(ending, notes[run])});
  }
  std::vector<LeftOut> crashed;
  crashed.reserve(found.size());
  for (auto& [candidate, left_out] : found) crashed.push_back(std::move(left_out));
  return crashed;
}

std::string cause_of(protocol::Ending ending, std::string_view note) {
  if (note.empty()) return ending == protocol::Ending::diverged ? "it diverged" : "it failed";
  const auto first_end = note.find('\n');
  if (first_end == std::string_view::npos)
    return std::string(note.size() > 3 * kLongestCauseLine ? shortened(note) : note);
  return fmt::format("{} ({})", shortened(note.substr(0, first_end)), shortened(note.substr(note.rfind('\n') + 1)));
}

}  // namespace qrace
