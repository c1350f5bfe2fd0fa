#include "worker/data/source.hpp"

#include <glob.h>

#include <map>

#include "common/base/text.hpp"
#include "common/study/condition.hpp"
#include "worker/data/storage.hpp"

namespace qrace::data {
namespace {

/// Events are numbered in 32 bits.
constexpr std::size_t kMostEvents = 4'000'000'000;

std::vector<std::string> matches_of(const std::string& pattern, const std::filesystem::path& directory) {
  std::string escaped;
  for (const char letter : directory.string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  glob_t found{};
  glob((std::filesystem::path(escaped) / pattern).c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
  std::vector<std::string> matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(matches);  // glob's own order follows the locale.
  return matches;
}

H5::H5File open_for(const std::filesystem::path& path, std::string_view key) {
  try {
    return io::open_hdf5(path);
  } catch (const InputError& error) {
    throw SettingError(key, "{}", error.what());
  }
}

void check_length(const Column& column, const Column& first, bool events_last) {
  if (column.events() == first.events()) return;
  const auto own = extent_of(column.array().dataset());
  const auto other = extent_of(first.array().dataset());
  const char* cure = events_last ? "with events_last = true, the last axis of each must count events"
                     : own.back() == other.back() || other.back() == column.events()
                         ? "if the last axis counts events, as in files of MATLAB and Julia, set events_last = true"
                         : "each needs one row an event, along its first axis";
  throw SettingError(column.key(), "{} has {}, and \"{}\" has {}; {}", column.label(),
                     counted(column.events(), "event"), first.text(), with_commas(first.events()), cure);
}

void check_single(const Column& column) {
  if (column.width() == 1) return;
  throw SettingError(column.key(),
                     R"({} has {} values an event, and "{}" takes one; pick it with [0], sum() or norm())",
                     column.label(), column.width(), column.key());
}

struct CutColumn {
  Column column;
  std::vector<double> values;
  std::map<double, double> limits;

  /// A number in a cut means what the file would hold for it, so that `energy <= 0.3` keeps a 32-bit 0.3.
  double limit(double number) {
    const auto [found, is_new] = limits.try_emplace(number);
    if (is_new) found->second = column.as_stored(number);
    return found->second;
  }
};

}  // namespace

std::vector<std::filesystem::path> find_files(std::span<const std::string> paths,
                                              const std::filesystem::path& directory, std::string_view key) {
  std::vector<std::filesystem::path> files;
  for (const auto& path : paths) {
    std::error_code ignored;
    if (path.find_first_of("*?[{") == std::string::npos || exists(directory / path, ignored)) {
      files.push_back(directory / path);
      continue;
    }
    const auto matches = matches_of(path, directory);
    if (matches.empty()) {
      throw SettingError(key, "no file matches {}{}", (directory / path).string(),
                         directory.empty() ? "" : "; paths are relative to the study file");
    }
    files.insert(files.end(), matches.begin(), matches.end());
  }
  return files;
}

Source::Source(const std::filesystem::path& path, std::string_view key, const DataSpec& spec)
    : file(open_for(path, key)), events_last(spec.events_last) {
  const auto add = [&](std::vector<Column>& columns, const std::string& text, std::string_view setting) {
    columns.push_back(column(text, setting));
  };
  for (const auto& text : spec.inputs) add(inputs, text, "inputs");
  for (const auto& text : spec.scalars) add(scalars, text, "scalars");
  for (const auto& text : spec.targets) add(targets, text, "target");
  if (spec.weight) {
    add(weight, *spec.weight, "weight");
    check_single(weight[0]);
  }
  if (events() == 1 && !events_last && !targets.empty() && targets[0].width() > 1 &&
      extent_of(targets[0].array().dataset()).back() == extent_of(inputs[0].array().dataset()).back()) {
    throw SettingError("inputs", "{} has one event; if the last axis counts events, set events_last = true",
                       inputs[0].label());
  }
  if (events() > kMostEvents) {
    throw SettingError("inputs", "{} has {}, too many for memory; write a part of them to a smaller file",
                       inputs[0].label(), counted(events(), "event"));
  }
}

Column Source::column(const std::string& text, std::string_view key) const {
  Column opened(file, text, key, {events_last, inputs.empty() ? 0 : events()});
  if (!inputs.empty()) check_length(opened, inputs[0], events_last);
  return opened;
}

std::vector<bool> Source::select(const DataSpec& spec) const {
  std::vector<bool> passes(spec.cuts.empty() ? 0 : events(), true);
  for (const auto& text : spec.cuts) {
    const auto cut = study::parse_condition(text, "cut");
    std::map<std::string, CutColumn> columns;
    for (const auto& name : cut.names()) {
      if (columns.contains(name)) continue;
      const auto opened = column(name, "cut");
      check_single(opened);
      auto& values = columns.emplace(name, CutColumn{opened}).first->second.values;
      opened.read([&](std::size_t, std::span<const double> value) { values.push_back(value[0]); });
    }
    for (std::size_t event = 0; event < events(); ++event) {
      const auto side = [&](const study::Operand& operand, const study::Operand& other) -> double {
        if (!operand.name.empty()) return columns.at(operand.name).values[event];
        if (operand.literal.is_string())
          throw SettingError("cut", R"("cut" compares numbers; remove the quotes in "{}")", text);
        const double number =
            operand.literal.is_boolean() ? operand.literal.get<bool>() : operand.literal.get<double>();
        return other.name.empty() ? number : columns.at(other.name).limit(number);
      };
      const auto compare = [&](const study::Comparison& one) {
        return side(one.left, one.right) <=> side(one.right, one.left);
      };
      if (!cut.holds(compare)) passes[event] = false;
    }
  }
  return passes;
}

std::size_t width_of(std::span<const Column> columns) {
  std::size_t width = 0;
  for (const auto& column : columns) width += column.width();
  return width;
}

}  // namespace qrace::data
