#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "common/io/file.hpp"
#include "scheduler/log/journal_item.hpp"

namespace qrace {

/// The folder RUN.h5.journal, which exists while the log RUN.h5 may lack some results. Each start appends to a numbered
/// segment of its own, so an old writer cannot garble a new one.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& log_file);

  /// The log's path, with links followed.
  const std::filesystem::path& log_file() const { return log_file_; }
  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path lock_file() const { return folder_ / "lock"; }
  std::filesystem::path segment_file(std::uint32_t number) const;
  /// Where the writer of a segment drafts the log.
  std::filesystem::path draft_file(std::uint32_t number) const;

  /// In rising order.
  std::vector<std::uint32_t> segment_numbers() const;
  std::vector<io::File> open_segments() const;

  /// Removes the segments numbered below `end`, and their drafts.
  void remove_segments(std::uint32_t end) const;

  /// Whether a process is writing the log: it holds the lock or, where there are no locks, has just touched a segment.
  bool has_writer() const;

 private:
  std::filesystem::path log_file_;
  std::filesystem::path folder_;
};

/// Makes a new segment for the results of `log`, and puts its name on disk. It repeats the log's records, so that
/// its results can be salvaged without the log.
io::File begin_segment(const std::filesystem::path& file, const Log& log);

/// Returns when the entries are on disk. After a failure the segment may end in a torn frame, and must not grow.
void append_entries(io::File& segment, ItemHead head, std::span<const Entry> entries);
void append_record(io::File& segment, ItemHead head, const Record& record);

/// Whether it holds any result.
bool holds_entries(const io::File& segment);

/// The format that it was written in; today's if its header is lost.
std::uint32_t format_of(const io::File& segment);

/// What to do about damage in the middle of a segment.
enum class Damage { refuse, skip_and_warn };

/// Adds the entries and records that `log` lacks, and returns how many. A torn last frame is dropped. Unless a writer
/// is `live`, it says on standard error what is lost. Throws InputError for a segment of another race or a newer
/// format.
std::size_t merge_segments(std::span<const io::File> segments, Log& log, Damage damage, bool live = false);

}  // namespace qrace
