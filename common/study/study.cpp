#include "common/study/study.hpp"

#include <toml++/toml.h>

#include <sstream>

#include "common/base/duration.hpp"
#include "common/io/file.hpp"
#include "common/study/metric.hpp"
#include "common/study/sizes.hpp"
#include "common/study/space.hpp"

namespace qrace::study {
namespace {

constexpr std::size_t kLargestFile = 64'000'000;

std::string read_study_text(const std::filesystem::path& file) {
  constexpr std::string_view kCure = "this is no study file, which is a TOML text; `qrace inspect DATA.h5` prints one";
  if (auto text = io::read_text(file, kLargestFile, kCure)) return std::move(*text);
  throw InputError("{}: {}", file.string(), kCure);
}

/// The cure where an editor is to blame, and else the line itself.
std::string hint_for(const toml::parse_error& error, const std::string& text) {
  if (error.description().find("utf-8") != std::string_view::npos) return "; save the file as UTF-8";
  std::istringstream lines(text);
  std::string line;
  for (auto left = error.source().begin.line; left > 0; --left) std::getline(lines, line);
  if (line.ends_with('\r')) line.pop_back();
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (has("\r")) return "; save the file with LF or CRLF line ends";
  if (has("\u00a0")) return "; replace the no-break spaces in this line with plain ones";
  if (has("“") || has("”") || has("‘") || has("’")) return "; replace the curly quotes in this line with plain ones";
  return "\n    " + line.substr(0, 200);
}

toml::table parse(const Study& study) {
  try {
    return toml::parse(study.text);
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: this is not valid TOML: {}{}", study.file.string(), error.source().begin.line,
                     error.description(), hint_for(error, study.text));
  }
}

Json to_json(const toml::node& node) {
  return node.visit([]<class Node>(const Node& value) -> Json {
    if constexpr (toml::is_table<Node>) {
      Json object = Json::object();
      for (const auto& [key, item] : value) object[std::string(key.str())] = to_json(item);
      return object;
    } else if constexpr (toml::is_array<Node>) {
      Json array = Json::array();
      for (const auto& item : value) array.push_back(to_json(item));
      return array;
    } else if constexpr (toml::is_date<Node> || toml::is_time<Node> || toml::is_date_time<Node>) {
      return (std::ostringstream() << value).str();
    } else {
      return value.get();
    }
  });
}

std::vector<std::string> keys_in_file_order(const toml::table& table) {
  std::vector<std::string> keys;
  for (const auto& item : table) keys.emplace_back(item.first.str());
  std::ranges::sort(keys, std::less(), [&](const auto& key) {
    const auto begin = table.get(key)->source().begin;
    return std::pair(begin.line, begin.column);
  });
  return keys;
}

std::optional<double> read_run_timeout(Settings& race) {
  constexpr const char* kKey = "run_timeout";
  if (!race.has(kKey)) return {};
  if (!race.any(kKey).is_string()) return race.number(kKey, kPositive);
  const auto text = race.text(kKey);
  const double seconds = parse_duration(text).value_or(0);
  if (seconds <= 0) {
    throw SettingError(kKey, R"("{}" is "{}"; it must be a number of seconds, or a duration: {})", kKey, text,
                       kDurationForms);
  }
  race.resolve_as(kKey, canonical_number(seconds));
  return seconds;
}

/// "study.toml:14" for the first of `tables` that has the key. A key that none has is put at the first one's head.
std::string place_of(const std::filesystem::path& file, const toml::table& root, std::vector<const toml::table*> tables,
                     const std::string& key) {
  std::erase(tables, nullptr);
  const auto owner = std::ranges::find_if(tables, [&](auto* one) { return one->contains(key); });
  const toml::node* place = owner != tables.end() ? (*owner)->get(key) : tables.empty() ? &root : tables[0];
  return place == &root ? file.string() : fmt::format("{}:{}", file.string(), place->source().begin.line);
}

std::vector<const toml::table*> blocks_in(const toml::table& root) {
  std::vector<const toml::table*> tables;
  if (const auto* blocks = root["candidates"].as_array(); blocks && blocks->is_array_of_tables()) {
    for (const auto& block : *blocks) tables.push_back(block.as_table());
  } else if (const auto* block = root["candidates"].as_table()) {
    tables.push_back(block);
  }
  return tables;
}

/// Reads the tables of one file, and adds the file and the line to their mistakes.
class StudyReader {
 public:
  explicit StudyReader(Study& study) : study_(study), root_(parse(study)) {}

  void read(const DataReader& read_data) {
    at({&root_}, [&] { read_top(); });
    at({table("guarantee"), table("race"), table("data")}, [&] { read_terms(); });
    CandidateReader read_candidate;
    at({table("data")}, [&] {
      auto data = settings_of("data");
      data.resolve_as(kSplitVersionKey, kSplitVersion);
      data.resolve_as(kLargestTrainSizeKey, largest_train_size(to_json(*root_.get("candidates"))));
      read_candidate = read_data(table("data") ? &data : nullptr, study_.file.parent_path());
      data.reject_unknown();
      study_.settings["data"] = table("data") ? data.resolved() : Json();
      if (table("data")) study_.settings["data"].erase(kLargestTrainSizeKey);
    });
    Space space{read_blocks(study_, read_candidate), read_candidate};
    if (!can_be_listed(space.blocks)) choose_top_share(space.blocks);
    at({table("guarantee")}, [&] { take_candidates(space); });
    study_.space = std::make_shared<const Space>(std::move(space));
  }

 private:
  void choose_top_share(std::span<const Block> blocks) {
    if (!certifies(study_.config)) refuse_unlisted(blocks, "");
    if (study_.config.guarantee.top_share > 0) return;
    if (study_.settings["guarantee"].contains("top_share")) refuse_unlisted(blocks, ", or remove top_share = 0");
    root_.emplace<toml::table>("guarantee").first->second.as_table()->insert("top_share", kUsualTopShare);
    at({table("guarantee"), table("race")}, [&] { read_terms(); });
  }

  void take_candidates(Space& space) {
    const IntakeTerms terms{study_.config, study_.seed};
    const bool listed = can_be_listed(space.blocks);
    Intake intake = listed ? take_from_list(list_candidates(space.blocks, study_.seed), terms)
                           : take_by_drawing(space.blocks, terms);
    if (!listed || std::ranges::any_of(space.blocks, &Block::has_sample)) find_spares(space.blocks, terms, intake);
    costs_of(study_.config.guarantee, intake.candidates);
    study_.groups = {intake.group};
    study_.candidates = std::move(intake.candidates);
    space.spare = std::move(intake.spare);
  }

  void read_top() {
    Settings top(to_json(root_), "the study, above its first [table]");
    study_.seed = top.whole("seed", kNonNegative, 1);
    study_.settings["seed"] = study_.seed;
    for (const char* name : {"data", "guarantee", "race"}) {
      if (top.has(name) && !table(name)) throw SettingError(name, "\"{0}\" must be one table; write [{0}]", name);
    }
    top.has("candidates");
    top.reject_unknown();
    if (blocks_in(root_).empty()) {
      throw SettingError("candidates", "the study has no candidates; add a [[candidates]] block");
    }
  }

  void read_terms() {
    Settings guarantee(with_metric_direction(json_of("guarantee"), json_of("data")), "[guarantee]");
    auto race = settings_of("race");
    study_.config = read_race_config(guarantee, race);
    study_.run_timeout = read_run_timeout(race);
    read_confirm_runs(race, study_.config.guarantee);
    guarantee.reject_unknown();
    race.reject_unknown();
    study_.settings["guarantee"] = guarantee.resolved();
    study_.settings["race"] = race.resolved();
  }

  const toml::table* table(std::string_view name) const { return root_[name].as_table(); }

  Json json_of(std::string_view name) const { return table(name) ? to_json(*table(name)) : Json(); }

  Settings settings_of(std::string_view name) const { return {json_of(name), fmt::format("[{}]", name)}; }

  /// Runs `step`, which reads `tables`.
  void at(std::vector<const toml::table*> tables, const std::function<void()>& step) const {
    try {
      step();
    } catch (const SettingError& error) {
      throw InputError("{}: {}", place_of(study_.file, root_, std::move(tables), error.key()), error.what());
    }
  }

  Study& study_;
  toml::table root_;
};

}  // namespace

std::vector<Block> read_blocks(const Study& study, const CandidateReader& read_candidate) {
  const auto root = std::make_shared<const toml::table>(parse(study));
  std::vector<Block> blocks;
  for (const auto* table : blocks_in(*root)) {
    blocks.emplace_back(
        to_json(*table), keys_in_file_order(*table), read_candidate, certifies(study.config),
        [root, table, file = study.file](const std::string& key) { return place_of(file, *root, {table}, key); });
  }
  return blocks;
}

Json parse_tables(const std::filesystem::path& file, const std::string& text) {
  return to_json(parse({.file = file, .text = text}));
}

Json read_tables(const std::filesystem::path& file) { return parse_tables(file, read_study_text(file)); }

Study read_study(const std::filesystem::path& file, const DataReader& read_data) {
  Study study{.file = file, .text = read_study_text(file)};
  StudyReader(study).read(read_data);
  return study;
}

}  // namespace qrace::study
