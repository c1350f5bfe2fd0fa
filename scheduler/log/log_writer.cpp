#include "scheduler/log/log_writer.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "scheduler/log/log_file.hpp"

namespace qrace {
namespace {

constexpr double kLookAroundSeconds = 1;
constexpr double kLeastRewriteSeconds = 10;
/// Rewriting takes at most one part in this many of the time.
constexpr double kRestPerRewrite = 50;

std::uint32_t next_segment_number(const Journal& journal) {
  const auto numbers = journal.segment_numbers();
  return numbers.empty() ? 1 : numbers.back() + 1;
}

ItemHead next_head(const Log& log) { return {log.identity, static_cast<std::uint32_t>(log.records.size())}; }

}  // namespace

LogWriter::LogWriter(Journal journal, Log log)
    : journal_(std::move(journal)),
      log_(std::move(log)),
      start_(log_.starts.size() - 1),
      segment_number_(next_segment_number(journal_)),
      segment_(begin_segment(journal_.segment_file(segment_number_), log_)),
      look_around_(kLookAroundSeconds),
      next_rewrite_(kLeastRewriteSeconds) {
  log_.identity = race_identity(log_);
  for (const auto& [name, values] : log_.metrics) metric_names_.insert(name);
  rewrite();
  journal_.remove_segments(segment_number_);
}

void LogWriter::append(std::span<const Entry> entries) {
  if (entries.empty()) return;
  const auto first = held_.size();
  std::string refusal;
  for (const auto& entry : entries) {
    if (auto fault = admit_metrics(entry); !fault.empty()) {
      refusal = std::move(fault);
    } else {
      held_.emplace_back(entry).run.start = start_;
    }
  }
  stale_ = true;
  if (!std::exchange(segment_is_torn_, true)) {
    append_entries(segment_, next_head(log_), std::span(held_).subspan(first));
    segment_is_torn_ = false;
  }
  if (!rewriting_.valid()) absorb();
  if (!refusal.empty()) throw InputError("{}", refusal);
}

void LogWriter::append(Record record) {
  if (std::exchange(segment_is_torn_, true)) throw MachineError("cannot write {}", segment_.path().string());
  record.start = start_;
  append_record(segment_, next_head(log_), record);
  segment_is_torn_ = false;
  stale_ = true;
  whole_log();
  add_record(log_, std::move(record));
}

const Log& LogWriter::whole_log() {
  if (rewriting_.valid()) rewriting_.wait();
  absorb();
  return log_;
}

void LogWriter::tend(double now, const Race& race) {
  if (!look_around_.due(now)) return;
  check_not_superseded();
  futimens(segment_.descriptor(), nullptr);  // The sign of life where there are no locks.
  if (rewriting_.valid()) {
    if (rewriting_.wait_for(Seconds(0)) != std::future_status::ready) return;
    next_rewrite_ = now + std::max(kLeastRewriteSeconds, kRestPerRewrite * rewriting_.get());
  }
  if (now < next_rewrite_ || !std::exchange(stale_, false)) return;
  bring_up_to_date(now, race.standing());
  rewriting_ = std::async(std::launch::async, [this] { return rewrite(); });
}

void LogWriter::close(double now, Standing standing) {
  if (rewriting_.valid()) rewriting_.wait();
  bring_up_to_date(now, std::move(standing));
  rewrite();
  closed_ = true;
  {
    const io::File last = std::move(segment_);
  }  // NFS keeps a removed file in its folder while it is open.
  journal_.remove_segments(segment_number_ + 1);
}

void LogWriter::check_not_superseded() const {
  if (segment_.still_has_its_name() && next_segment_number(journal_) == segment_number_ + 1) return;
  // Like a refused second writer: a job script that restarted this one would take the log back, and so on for ever.
  throw InputError("another qrace has taken over {}, or its journal was removed; this one stops",
                   journal_.log_file().string());
}

std::string LogWriter::admit_metrics(const Entry& entry) {
  for (const auto& [name, value] : entry.metrics) {
    if (metric_names_.contains(name)) continue;
    const auto shown = Json(name.substr(0, 60)).dump(-1, ' ', false, Json::error_handler_t::replace);
    if (name.empty() || name.size() > protocol::kLongestMetricName ||
        std::ranges::any_of(name, [](unsigned char byte) { return byte < ' '; })) {
      return fmt::format("a run gave a number named {}; a name must have 1 to {} bytes and no control character", shown,
                         protocol::kLongestMetricName);
    }
    if (metric_names_.size() == protocol::kMostMetrics) {
      return fmt::format("the runs gave numbers under more than {} names, the last {}; use the same names in each run",
                         protocol::kMostMetrics, shown);
    }
    metric_names_.insert(name);
  }
  return {};
}

void LogWriter::absorb() {
  for (auto& entry : std::exchange(held_, {})) add_entry(log_, std::move(entry));
}

void LogWriter::bring_up_to_date(double now, Standing standing) {
  absorb();
  log_.starts.back().seconds = now;
  log_.standing = std::move(standing);
}

double LogWriter::rewrite() {
  const Stopwatch watch;
  check_not_superseded();
  io::OutputFile out(journal_.log_file(), journal_.draft_file(segment_number_));
  write_log_file(log_, out, journal_.log_file());
  check_not_superseded();
  out.commit();
  return watch.seconds();
}

}  // namespace qrace
