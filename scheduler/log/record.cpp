#include <algorithm>
#include <set>

#include "scheduler/log/log.hpp"

namespace qrace {
namespace {

/// Erases the items whose place is marked in `gone`.
void erase_marked(auto& items, const std::vector<bool>& gone) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < gone.size(); ++i) {
    if (!gone[i]) items[kept++] = items[i];
  }
  items.resize(kept);
}

/// Moves the runs that the last record names from `runs` to `voided`.
void void_runs(Log& log) {
  auto& voids = log.records.back().voids;
  const std::set<RunId> named(voids.begin(), voids.end());
  voids.clear();
  std::vector<bool> gone(log.runs.size());
  std::vector<std::uint64_t> places;
  for (std::size_t i = 0; i < gone.size(); ++i) {
    const auto& run = log.runs[i];
    if (!named.contains(run.run)) continue;
    gone[i] = true;
    places.push_back(i);
    voids.push_back(run.run);
    log.voided.push_back({run, static_cast<std::uint32_t>(log.records.size() - 1)});
  }
  erase_marked(log.runs, gone);
  for (auto& [name, values] : log.metrics) erase_marked(values, gone);
  std::erase_if(log.curves, [&](const Curve& curve) { return named.contains(curve.run); });
  std::erase_if(log.profiles, [&](const Profile& profile) { return named.contains(profile.run); });
  std::erase_if(log.notes, [&](const Note& note) { return named.contains(note.run); });
  for (auto& record : log.records)
    record.position -= std::ranges::lower_bound(places, record.position) - places.begin();
}

}  // namespace

std::string body_text(const Record& record) { return record.body.dump(-1, ' ', false, Json::error_handler_t::replace); }

void add_record(Log& log, Record record) {
  record.body = Json::parse(body_text(record));  // As a reader of the log will find it.
  record.start = std::max<std::size_t>(log.starts.size(), 1) - 1;
  record.position = log.runs.size();
  if (!record.added.empty()) {
    log.identity = race_identity(log);
    log.study.candidates.insert(log.study.candidates.end(), record.added.begin(), record.added.end());
    study::restore_salts(log.study);
    log.standing.candidates.resize(log.study.candidates.size());
  }
  log.records.push_back(std::move(record));
  if (!log.records.back().voids.empty()) void_runs(log);
}

std::vector<const Record*> records_of(const Log& log, std::string_view kind) {
  std::vector<const Record*> found;
  for (const auto& record : log.records) {
    if (record.kind == kind) found.push_back(&record);
  }
  return found;
}

}  // namespace qrace
