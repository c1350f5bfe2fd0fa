#include "scheduler/log/journal_item.hpp"

#include <tuple>

#include "common/base/bytes.hpp"

namespace qrace {
namespace {

// A result of format 1 has no tag, and begins with a candidate's number, which is never as large as these.
constexpr std::uint32_t kEntryTag = 0xffff'ff01;
constexpr std::uint32_t kRecordTag = 0xffff'ff02;

template <class... Values>
void put(std::string& bytes, const Values&... values) {
  (encode(bytes, values), ...);
}

template <class... Values>
void take(std::string_view& bytes, Values&... values) {
  (decode(bytes, values), ...);
}

/// The fields of a result that both formats have.
auto first_fields(auto& entry) {
  auto& run = entry.run;
  return std::tie(run.run, run.seed, run.loss, run.seconds, run.finished_at, run.rank, run.start, run.ending,
                  entry.epochs, entry.curve, entry.note);
}

Entry take_entry(std::string_view payload, bool is_format_1) {
  Entry entry;
  std::apply([&](auto&... field) { take(payload, field...); }, first_fields(entry));
  if (!is_format_1) take(payload, entry.run.engine, entry.metrics, entry.profile);
  return entry;
}

Record take_record(std::string_view payload) {
  Record record;
  std::string body;
  take(payload, record.start, record.kind, body, record.voids);
  record.body = Json::parse(body);
  while (!payload.empty()) {
    auto& candidate = record.added.emplace_back();
    take(payload, candidate.name, candidate.parameters, candidate.axes, candidate.weight_count);
  }
  return record;
}

}  // namespace

std::string encode_item(ItemHead head, const Entry& entry) {
  std::string payload;
  put(payload, kEntryTag, head);
  std::apply([&](const auto&... field) { put(payload, field...); }, first_fields(entry));
  put(payload, entry.run.engine, entry.metrics, entry.profile);
  return payload;
}

std::string encode_item(ItemHead head, const Record& record) {
  std::string payload;
  put(payload, kRecordTag, head, record.start, record.kind, body_text(record), record.voids);
  for (const auto& candidate : record.added) {
    put(payload, candidate.name, candidate.parameters, candidate.axes, candidate.weight_count);
  }
  return payload;
}

JournalItem decode_item(std::string_view payload) {
  auto rest = payload;
  std::uint32_t tag = 0;
  ItemHead head;
  take(rest, tag, head);
  if (tag == kEntryTag) return {head, take_entry(rest, false)};
  if (tag == kRecordTag) return {head, take_record(rest)};
  return {{}, take_entry(payload, true)};
}

}  // namespace qrace
