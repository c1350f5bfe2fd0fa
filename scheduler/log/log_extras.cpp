#include "scheduler/log/log_extras.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "common/io/checksum.hpp"

namespace qrace {
namespace {

struct StoredRecord {
  std::string kind;
  std::uint32_t start = 0;
  std::uint64_t position = 0;
  std::uint32_t added = 0;
  std::uint32_t checksum = 0;  ///< HDF5 has none for texts of any length.
};

void transfer_extras(const auto& root, auto& rows, auto& bodies, auto& voided, bool maximizes) {
  const auto records = root.group("records");
  records.column("kind", rows, &StoredRecord::kind);
  records.column("start", rows, &StoredRecord::start);
  records.column("position", rows, &StoredRecord::position);
  records.column("added", rows, &StoredRecord::added);
  records.column("body_checksum", rows, &StoredRecord::checksum);
  records.long_texts("body", bodies);

  const auto group = root.group("voided");
  run_columns(group, voided, kLogFormat, maximizes);
  group.column("record", voided, &VoidedRun::record);
}

/// `values` joins those of all the profiles, which are of one length.
void transfer_profiles(const auto& root, auto& profiles, auto& values) {
  const auto group = root.group("profiles");
  run_ids(group, profiles);
  group.column("value", values);
}

void read_profiles(const io::ArchiveReader& root, Log& log) {
  std::vector<float> values;
  transfer_profiles(root, log.profiles, values);
  const auto length = values.size() / std::max<std::size_t>(log.profiles.size(), 1);
  if (length * log.profiles.size() != values.size()) throw Error("/profiles/value does not fit the columns beside it");
  const float* next = values.data();
  for (auto& profile : log.profiles) {
    if (profile.run.candidate >= log.study.candidates.size()) throw Error("a profile is of no known candidate");
    profile.values.assign(next, next + length);
    next += length;
  }
}

/// HDF5 reads "/" and a lone "." in a name as parts of a path.
std::string dataset_name(std::string metric) {
  boost::replace_all(metric, "%", "%25");
  boost::replace_all(metric, "/", "%2F");
  return metric == "." ? "%2E" : metric;
}

std::string metric_name(std::string dataset) {
  if (dataset == "%2E") return ".";
  boost::replace_all(dataset, "%2F", "/");
  boost::replace_all(dataset, "%25", "%");
  return dataset;
}

void restore_records(Log& log, const std::vector<StoredRecord>& rows, const std::vector<std::string>& bodies) {
  if (bodies.size() != rows.size()) throw Error("the columns of /records differ in length");
  log.records.resize(rows.size());
  auto end = log.study.candidates.end();
  std::uint64_t latest = log.runs.size();
  for (std::size_t i = rows.size(); i-- > 0;) {
    const auto& row = rows[i];
    if (io::checksum(bodies[i]) != row.checksum) throw Error("/records/body fails its checksum in row {}", i);
    if (row.position > latest) throw Error("/records/position is out of order");
    if (row.added >= end - log.study.candidates.begin()) throw Error("/records/added is more than /candidates holds");
    log.records[i] = {row.kind, Json::parse(bodies[i]), {}, {end - row.added, end}, row.start, row.position};
    end -= row.added;
    latest = row.position;
  }
  for (const auto& run : log.voided) {
    if (run.record >= rows.size() || run.run.candidate >= log.study.candidates.size()) {
      throw Error("a voided run is of no known record or candidate");
    }
    log.records[run.record].voids.push_back(run.run);
  }
}

}  // namespace

void write_extras(const io::ArchiveWriter& root, const Log& log) {
  std::vector<StoredRecord> rows;
  std::vector<std::string> bodies;
  for (const auto& record : log.records) {
    bodies.push_back(body_text(record));
    rows.push_back({record.kind, record.start, record.position, static_cast<std::uint32_t>(record.added.size()),
                    io::checksum(bodies.back())});
  }
  transfer_extras(root, rows, bodies, log.voided, study::maximizes(log.study.config.guarantee));
  std::vector<float> joined;
  for (const auto& profile : log.profiles) joined.insert(joined.end(), profile.values.begin(), profile.values.end());
  transfer_profiles(root, log.profiles, joined);
  const auto metrics = root.group("metrics");
  for (const auto& [name, values] : log.metrics) metrics.column(dataset_name(name).c_str(), values);
}

void read_extras(const io::ArchiveReader& root, Log& log) {
  std::vector<StoredRecord> rows;
  std::vector<std::string> bodies;
  transfer_extras(root, rows, bodies, log.voided, study::maximizes(log.study.config.guarantee));
  restore_records(log, rows, bodies);
  read_profiles(root, log);
  const auto metrics = root.group("metrics");
  for (const auto& name : metrics.names()) {
    auto& values = log.metrics[metric_name(name)];
    metrics.column(name.c_str(), values);
    if (values.size() != log.runs.size()) throw Error("/metrics/{} is not as long as the columns of /runs", name);
  }
}

}  // namespace qrace
