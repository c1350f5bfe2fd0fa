#include "scheduler/log/file_records.hpp"

namespace qrace {

FileFacts file_facts(const Log& log) {
  FileFacts facts;
  try {
    for (const auto* record : records_of(log, kFilesRecord)) {
      auto latest = record->body.value("fingerprints", decltype(facts.fingerprints)());
      latest.merge(facts.fingerprints);
      facts.fingerprints = std::move(latest);
      facts.written.merge(record->body.value("written", std::set<std::string>()));
      facts.accepted.merge(record->body.value("accepted", std::set<std::string>()));
    }
  } catch (const Json::exception& error) {
    throw InputError("the log has a damaged record of files: {}", error.what());
  }
  return facts;
}

}  // namespace qrace
