#include "scheduler/verify/copies.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/crc.hpp>
#include <cmath>
#include <set>

#include "common/base/error_info.hpp"
#include "common/io/hdf5.hpp"
#include "common/io/hdf5_archive.hpp"
#include "common/io/hdf5_seals.hpp"
#include "common/study/metric.hpp"

namespace qrace {
namespace {

/// The terms among a study's `tables`, with the defaults filled in, by their names in messages.
Json terms_of(const Json& tables) {
  Settings top(tables, "the study");
  Settings guarantee(study::with_metric_direction(tables.value("guarantee", Json()), tables.value("data", Json())),
                     "[guarantee]");
  Settings race(tables.value("race", Json()), "[race]");
  study::read_race_config(guarantee, race);
  Json terms = guarantee.resolved();
  terms.update(race.resolved());
  terms["seed"] = top.whole("seed", kNonNegative, study::Study().seed);
  return terms;
}

/// A value of [data] in a form that is the same as it was written and as it was resolved.
Json comparable(const std::string& key, const Json& value) {
  if ((key == "loss" || key == "cell_scaling") && value.is_string())
    return boost::to_lower_copy(value.get<std::string>());
  return value.is_array() ? value : Json::array({value});
}

/// Only the workers know the defaults of [data], so only the keys that the text sets can be compared; the seals
/// cover the rest. The files may have moved.
void compare_data(const Json& written, const Json& used, std::vector<std::string>& findings) {
  for (const auto& [key, value] : written.items()) {
    if (std::ranges::count(study::kDataPathKeys, key) > 0) continue;
    const bool is_set = used.contains(key);
    if (is_set && comparable(key, used[key]) == comparable(key, value)) continue;
    findings.push_back(fmt::format("\"{}\" of [data] is {} in the log, and {} in the study's text", key,
                                   is_set ? used[key].dump() : "not set", value.dump()));
  }
}

template <class T>
std::vector<T> column(const io::ArchiveReader& group, const char* name) {
  std::vector<T> values;
  group.column(name, values);
  return values;
}

std::string text_attribute(const io::ArchiveReader& group, const char* name) {
  std::string text;
  if (group.has_attribute(name)) group.attribute(name, text);
  return text;
}

bool counted_agrees(const io::ArchiveReader& root) {
  const auto runs = root.group("runs");
  const auto candidates = column<std::uint32_t>(runs, "candidate");
  const auto instances = column<std::uint32_t>(runs, "instance");
  const auto limits = column<std::uint32_t>(root.group("candidates"), "runs");
  std::vector<std::uint8_t> expected(candidates.size());
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = instances.at(i) < limits.at(candidates[i]);
  return expected == column<std::uint8_t>(runs, "counted");
}

/// Format 1 has one seal, over its losses and ranks.
bool only_seal_holds(const io::ArchiveReader& root) {
  const auto certificate = root.group("certificate");
  boost::crc_32_type crc;
  const auto add = [&](const auto& values) { crc.process_bytes(values.data(), values.size() * sizeof values[0]); };
  add(column<double>(root.group("runs"), "loss"));
  add(column<std::uint32_t>(certificate, "ceiling_rank"));
  add(column<std::uint32_t>(certificate, "floor_rank"));
  std::uint32_t seal = 0;
  certificate.attribute("seal", seal);
  return seal == crc.checksum();
}

/// Format 1 does not seal its settings, but its defaults for [data] are known.
void check_format_1(const io::ArchiveReader& root, const Json& settings, std::vector<std::string>& findings) {
  if (!only_seal_holds(root)) {
    findings.emplace_back("a loss or a rank was changed after the log was written: its seal is broken");
  }
  const Json defaults{{"loss", "rmse"}, {"cell_scaling", "none"}, {"log_offset", 1}, {"holdout_size", 0}};
  const auto written = study::parse_tables("", text_attribute(root.group("study"), "text")).value("data", Json());
  for (const auto& [key, value] : settings.at("data").items()) {
    if (written.contains(key) || defaults.value(key, Json()) == value) continue;
    findings.push_back(
        fmt::format("\"{}\" of [data] is {} in the log, and the study's text does not set it", key, value.dump()));
  }
}

}  // namespace

std::vector<std::string> compare_with_text(const study::Study& study) {
  std::vector<std::string> findings;
  try {
    auto tables = study::parse_tables(study.file, study.text);
    if (std::isinf(study::groups_of(study)[0].space) && !tables["guarantee"].contains("top_share")) {
      tables["guarantee"]["top_share"] = study::kUsualTopShare;
    }
    compare_data(tables.value("data", Json()), study.settings.value("data", Json()), findings);
    const auto written = terms_of(tables);
    const auto used = terms_of(study.settings);
    std::set<std::string> keys;
    for (const auto* terms : {&written, &used}) {
      for (const auto& item : terms->items()) keys.insert(item.key());
    }
    for (const auto& key : keys) {
      if (written.value(key, Json()) == used.value(key, Json())) continue;
      const auto shown = [&](const Json& terms) { return terms.contains(key) ? terms[key].dump() : "not set"; };
      findings.push_back(
          fmt::format("\"{}\" is {} in the log, and {} in the study's text", key, shown(used), shown(written)));
    }
  } catch (const std::runtime_error& error) {
    findings.push_back(fmt::format("the study's text cannot have begun this race: {}", error.what()));
  }
  return findings;
}

std::vector<std::string> compare_copies(const std::filesystem::path& file) {
  // One open file is one moment of a live race, though perhaps a later one than was read before.
  const auto archive = io::open_hdf5(file);
  std::vector<std::string> findings;
  try {
    const io::ArchiveReader root(archive.openGroup("/"));
    const auto certificate = root.group("certificate");
    const auto settings = Json::parse(text_attribute(root.group("study"), "settings"));
    if (Json::parse(text_attribute(certificate, "guarantee")) != settings.at("guarantee")) {
      findings.emplace_back("the guarantee in /certificate is not the one in /study");
    }
    std::int64_t winner = -1;
    certificate.attribute("winner", winner);
    const auto name = winner < 0 ? "" : column<std::string>(root.group("candidates"), "name").at(winner);
    if (text_attribute(certificate, "winner_name") != name) {
      findings.emplace_back("winner_name in /certificate is not the name of its winner");
    }
    std::uint32_t format = 0;
    root.attribute("format_version", format);
    if (format == 1) {
      check_format_1(root, settings, findings);
    } else {
      for (const auto& path : io::broken_seals(archive.openGroup("/"))) {
        findings.push_back(path + " was changed after the log was written: its seal is broken");
      }
    }
    if (!counted_agrees(root)) findings.emplace_back("/runs/counted disagrees with /candidates/runs");
  } catch (...) {
    findings.push_back("this log is damaged: " + current_error().message);
  }
  return findings;
}

}  // namespace qrace
