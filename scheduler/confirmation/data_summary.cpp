#include "scheduler/confirmation/data_summary.hpp"

#include <cmath>
#include <string_view>
#include <system_error>

#include "common/io/hdf5.hpp"
#include "common/io/hdf5_archive.hpp"
#include "common/study/sizes.hpp"

namespace qrace {
namespace {

constexpr std::string_view kDataRecord = "data";

template <class Number>
std::vector<Number> numbers_in(const Json& list) {
  std::vector<Number> numbers;
  for (const Json& item : list) numbers.push_back(item.is_number() ? item.get<Number>() : NAN);
  return numbers;
}

Json logged_data_table(const std::filesystem::path& log_file) {
  if (std::error_code ignored; !is_regular_file(log_file, ignored)) return {};
  try {
    std::string settings;
    const auto file = io::open_hdf5(log_file);
    io::ArchiveReader(file.openGroup("/")).group("study").attribute("settings", settings);
    return Json::parse(settings).at("data");
  } catch (...) {
    return {};
  }
}

}  // namespace

std::optional<DataSummary> data_summary(const Log& log) {
  const auto records = records_of(log, kDataRecord);
  if (records.empty()) return {};
  const Json& body = records.front()->body;
  const Json& profiles = body.at("profiles");
  DataSummary summary{.test_events = body.at("test_events").get<std::size_t>(),
                      .holdout_events = body.at("holdout_events").get<std::size_t>(),
                      .independent_events = body.at("independent_events").get<std::size_t>(),
                      .is_roc = profiles.at("kind") == "roc",
                      .is_relative = profiles.at("relative").get<bool>(),
                      .x = numbers_in<double>(profiles.at("x"))};
  if (const Json& weight = body.at("max_weight"); weight.is_number()) summary.max_weight = weight.get<double>();
  if (const Json& baseline = body.at("baseline"); baseline.is_object()) {
    summary.baseline =
        DataSummary::Baseline{baseline.at("name").get<std::string>(),
                              study::oriented(log.study.config.guarantee, baseline.at("value").get<double>()),
                              numbers_in<float>(baseline.at("profile"))};
  }
  return summary;
}

void add_data_summary(Log& log, const std::string& summary) {
  if (summary.empty() || !records_of(log, kDataRecord).empty()) return;
  add_record(log, {.kind = std::string(kDataRecord), .body = Json::parse(summary)});
}

void adopt_logged_split(study::Study& study, const std::filesystem::path& log_file) {
  Json& data = study.settings.at("data");
  if (!data.is_object()) return;
  const Json logged = logged_data_table(log_file);
  if (!logged.contains("holdout_size") || !logged.contains("train_size")) return;
  if (!logged.contains(study::kSplitVersionKey)) data.erase(study::kSplitVersionKey);
  const Json written = study::parse_tables(study.file, study.text).at("data");
  if (written.contains("holdout_size") || data.at("holdout_size") == logged["holdout_size"]) return;
  data["holdout_size"] = logged["holdout_size"];
  if (written.contains("train_size")) return;
  data["train_size"] = logged["train_size"];
  // The keys were made with the other size.
  for (auto& candidate : study.candidates) candidate.cohort_key.clear();
}

}  // namespace qrace
