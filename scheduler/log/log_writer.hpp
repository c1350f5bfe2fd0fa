#pragma once

#include <future>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "scheduler/log/journal.hpp"

namespace qrace {

/// Keeps one start's results on disk. Each goes to the journal at once; now and then, and at the end, the HDF5 file is
/// written whole and renamed into place. The caller holds the WriterLock. A failing disk is a MachineError.
class LogWriter {
 public:
  /// `log` holds all that the journal does, and its last start is this one. Writes it before returning.
  LogWriter(Journal journal, Log log);

  /// Returns when the entries are on disk. If it throws, they still reach the log that `close` writes. An
  /// InputError says that one had metrics beyond the limits; it is left out.
  void append(std::span<const Entry> entries);

  /// Returns when the record is on disk and in `log()`, as `add_record` leaves it. If it throws, the log lacks it. So
  /// call it first, and then tell the race what it voids or adds, before the next `tend` or `close`.
  void append(Record record);

  /// Call it often, with the seconds since this start. It rewrites the log, on another thread, when that is due.
  void tend(double now, const Race& race);

  /// Writes the log and removes the journal. If it throws, the old log and the journal are still whole.
  void close(double now, Standing standing);
  bool is_closed() const { return closed_; }

  /// It may be read at any time, though its latest results may be missing. Change it only before the first `tend`,
  /// straight after appending a record, or after `close` has returned or thrown.
  Log& log() { return log_; }
  /// The log with all its results. It may wait for a rewrite to end.
  const Log& whole_log();

 private:
  void check_not_superseded() const;
  /// What is wrong with the entry's metrics; empty if nothing is.
  std::string admit_metrics(const Entry& entry);
  void absorb();
  void bring_up_to_date(double now, Standing standing);
  /// Returns the seconds that it took.
  double rewrite();

  Journal journal_;
  Log log_;  // The other thread's while `rewriting_` is valid.
  std::uint32_t start_;
  std::uint32_t segment_number_;
  io::File segment_;
  bool segment_is_torn_ = false;
  std::vector<Entry> held_;  // Those that arrive meanwhile.
  std::set<std::string, std::less<>> metric_names_;
  bool stale_ = false;
  bool closed_ = false;
  Every look_around_;
  double next_rewrite_;
  std::future<double> rewriting_;
};

}  // namespace qrace
