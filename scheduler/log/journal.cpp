#include "scheduler/log/journal.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "common/base/bytes.hpp"
#include "common/base/text.hpp"
#include "scheduler/log/frames.hpp"
#include "scheduler/log/journal_item.hpp"
#include "scheduler/log/run_set.hpp"
#include "scheduler/log/writer_lock.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "qrace journal";

/// The first frame of a segment, after kMagic.
struct Header {
  std::uint32_t format_version = kLogFormat;
  std::uint64_t race_identity = 0;

  static auto fields(auto& self) { return std::tie(self.format_version, self.race_identity); }
};

[[noreturn]] void refuse_as_foreign(const io::File& segment) {
  throw InputError(
      "{}: this journal is of another study, another order of its candidates, or other data; restore those, move "
      "its folder away, or choose another log",
      segment.path().string());
}

void check_header(std::string_view record, const io::File& segment, std::uint64_t identity) {
  Header header;
  decode(record, header);
  if (header.format_version > kLogFormat) {
    throw InputError("{}: this journal has format {}, and this qrace reads up to {}; use a newer qrace",
                     segment.path().string(), header.format_version, kLogFormat);
  }
  if (header.race_identity != identity) refuse_as_foreign(segment);
}

void report_damage(const io::File& segment, std::uint64_t offset, Damage damage) {
  const auto where = fmt::format("{} is damaged at byte {}", segment.path().string(), offset);
  if (damage == Damage::refuse) {
    throw InputError("{}; `qrace run` with --salvage keeps every sound result and trains the damaged ones again",
                     where);
  }
  fmt::print(stderr, "qrace: {}; the results there will be trained again\n", where);
}

/// Adds to a log the items that it lacks.
class Merger {
 public:
  explicit Merger(Log& log) : log_(log), identity_(race_identity(log)) {
    for (const auto& run : log.runs) known_.insert(run.run);
    for (const auto& run : log.voided) last_voided_by_[run.run] = run.record;
  }

  void add(JournalItem item, const io::File& segment) {
    if (item.head.race_identity != 0 && item.head.race_identity != identity_) refuse_as_foreign(segment);
    // What follows a lost record may rest on it. Without all that, the log is as if its writer had died there.
    if (item.head.records_before > log_.records.size()) {
      ++dropped_;
      return;
    }
    if (auto* entry = std::get_if<Entry>(&item.content)) {
      if (entry->run.run.candidate >= log_.study.candidates.size() ||
          entry->run.seed != seed_of(log_, entry->run.run)) {
        refuse_as_foreign(segment);
      }
      const auto voided = last_voided_by_.find(entry->run.run);
      if (voided != last_voided_by_.end() && item.head.records_before <= voided->second) return;
      if (!known_.insert(entry->run.run)) return;
      add_entry(log_, std::move(*entry));
    } else {
      if (item.head.records_before < log_.records.size()) return;
      const auto& record = std::get<Record>(item.content);
      add_record(log_, record);
      log_.records.back().start = record.start;
      for (const auto run : record.voids) {
        known_.erase(run);
        last_voided_by_[run] = item.head.records_before;
      }
    }
    ++added_;
  }

  std::size_t added() const { return added_; }
  std::size_t dropped() const { return dropped_; }

 private:
  Log& log_;
  std::uint64_t identity_;
  RunSet known_;
  std::map<RunId, std::uint32_t> last_voided_by_;
  std::size_t added_ = 0;
  std::size_t dropped_ = 0;
};

bool holds_items(const io::File& segment) {
  FrameReader reader(segment);
  while (const auto frame = reader.next()) {
    if (!frame->starts_with(kMagic)) return true;
  }
  return false;
}

}  // namespace

Journal::Journal(const fs::path& log_file) {
  std::error_code error;
  log_file_ = fs::is_symlink(log_file, error) ? fs::weakly_canonical(log_file) : log_file;
  folder_ = log_file_.string() + ".journal";
}

fs::path Journal::segment_file(std::uint32_t number) const { return folder_ / fmt::format("{:06}.segment", number); }

fs::path Journal::draft_file(std::uint32_t number) const { return segment_file(number).replace_extension(".draft"); }

std::vector<std::uint32_t> Journal::segment_numbers() const {
  std::vector<std::uint32_t> numbers;
  std::error_code error;
  for (const auto& item : fs::directory_iterator(folder_, error)) {
    const auto name = item.path().filename().string();
    std::uint32_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (item.path() == segment_file(number)) numbers.push_back(number);
  }
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
    throw MachineError("cannot list {}: {}", folder_.string(), error.message());
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<io::File> Journal::open_segments() const {
  std::vector<io::File> segments;
  for (const auto number : segment_numbers()) {
    if (auto segment = io::File::open_if_there(segment_file(number), O_RDONLY)) segments.push_back(std::move(*segment));
  }
  return segments;
}

void Journal::remove_segments(std::uint32_t end) const {
  std::error_code harmless;  // A segment that stays holds nothing that the log lacks.
  for (const auto number : segment_numbers()) {
    if (number >= end) break;
    fs::remove(draft_file(number), harmless);
    fs::remove(segment_file(number), harmless);
  }
}

bool Journal::has_writer() const { return has_live_owner(lock_file()); }

io::File begin_segment(const fs::path& file, const Log& log) {
  const auto identity = race_identity(log);
  std::string header(kMagic);
  encode(header, Header{.race_identity = identity});
  std::string bytes;
  append_frame(bytes, header);
  for (std::uint32_t i = 0; i < log.records.size(); ++i)
    append_frame(bytes, encode_item({identity, i}, log.records[i]));
  create_directories(file.parent_path());  // Where there are no locks, an older writer may have removed it as it left.
  io::File segment(file, O_WRONLY | O_CREAT | O_EXCL);
  segment.write(bytes);
  segment.sync();
  io::sync_directory(file.parent_path());
  return segment;
}

void append_entries(io::File& segment, ItemHead head, std::span<const Entry> entries) {
  std::string bytes;
  for (const auto& entry : entries) append_frame(bytes, encode_item(head, entry));
  segment.write(bytes);
  segment.sync();
}

void append_record(io::File& segment, ItemHead head, const Record& record) {
  std::string bytes;
  append_frame(bytes, encode_item(head, record));
  segment.write(bytes);
  segment.sync();
}

bool holds_entries(const io::File& segment) {
  FrameReader reader(segment);
  while (const auto frame = reader.next()) {
    if (!frame->starts_with(kMagic) && std::holds_alternative<Entry>(decode_item(*frame).content)) return true;
  }
  return false;
}

std::uint32_t format_of(const io::File& segment) {
  Header header;
  FrameReader reader(segment);
  if (const auto frame = reader.next(); frame && frame->starts_with(kMagic)) {
    std::string_view record = frame->substr(kMagic.size());
    decode(record, header);
  }
  return header.format_version;
}

std::size_t merge_segments(std::span<const io::File> segments, Log& log, Damage damage, bool live) {
  if (segments.empty()) {
    // Only a writer that closes its log removes the journal, and that log no longer says `running`.
    if (!live && !log.starts.empty() && log.standing.summary.status == Status::running) {
      fmt::print(stderr,
                 "qrace: this log was never closed, and its .journal folder is missing; any results after its {} are "
                 "lost, and a resume trains them again\n",
                 counted(log.runs.size(), "training"));
    }
    return 0;
  }
  const auto identity = race_identity(log);
  Merger merger(log);
  for (const auto& segment : segments) {
    // One without results may be left of a race that never began.
    const bool is_used = log.starts.empty() ? holds_entries(segment) : holds_items(segment);
    FrameReader reader(segment);
    while (const auto frame = reader.next()) {
      if (!is_used) continue;
      if (frame->starts_with(kMagic)) {
        check_header(frame->substr(kMagic.size()), segment, identity);
      } else {
        merger.add(decode_item(*frame), segment);
      }
    }
    if (reader.damage()) report_damage(segment, *reader.damage(), damage);
    if (!live && reader.unsound_tail() > 0) {
      fmt::print(stderr, "qrace: the last {} of {} cannot be read; a resume trains any results there again\n",
                 counted(reader.unsound_tail(), "byte"), segment.path().string());
    }
  }
  if (merger.dropped() > 0) {
    fmt::print(stderr,
               "qrace: the journal has lost a record, so what it holds after that is dropped ({}) and done again\n",
               counted(merger.dropped(), "item"));
  }
  return merger.added();
}

}  // namespace qrace
