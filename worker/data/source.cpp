#include "worker/data/source.hpp"

#include <glob.h>

#include <map>

#include "common/base/text.hpp"
#include "common/study/condition.hpp"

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

void check_length(const Column& column, const Column& first) {
  if (column.events() == first.events()) return;
  throw SettingError(column.key(), "{} has {}, and \"{}\" has {}; each needs one row an event, along its first axis",
                     column.label(), counted(column.events(), "event"), first.text(), with_commas(first.events()));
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
      throw SettingError(key, "no file matches {}; paths are relative to the study file", (directory / path).string());
    }
    files.insert(files.end(), matches.begin(), matches.end());
  }
  return files;
}

Source::Source(const std::filesystem::path& path, std::string_view key, const DataSpec& spec)
    : file(open_for(path, key)) {
  const auto add = [&](std::vector<Column>& columns, const std::string& text, std::string_view setting) {
    columns.emplace_back(file, text, setting);
    check_length(columns.back(), inputs[0]);
  };
  for (const auto& text : spec.inputs) add(inputs, text, "inputs");
  for (const auto& text : spec.scalars) add(scalars, text, "scalars");
  for (const auto& text : spec.targets) add(targets, text, "target");
  if (spec.weight) {
    add(weight, *spec.weight, "weight");
    check_single(weight[0]);
  }
  if (events() > kMostEvents) {
    throw SettingError("inputs", "{} has {}, too many for memory; write a part of them to a smaller file",
                       inputs[0].label(), counted(events(), "event"));
  }
}

std::vector<bool> Source::select(const DataSpec& spec) const {
  std::vector<bool> passes(spec.cuts.empty() ? 0 : events(), true);
  for (const auto& text : spec.cuts) {
    const auto cut = study::parse_condition(text, "cut");
    std::map<std::string, CutColumn> columns;
    for (const auto& name : cut.names()) {
      if (columns.contains(name)) continue;
      const Column column(file, name, "cut");
      check_length(column, inputs[0]);
      check_single(column);
      auto& values = columns.emplace(name, CutColumn{column}).first->second.values;
      column.read([&](std::size_t, std::span<const double> value) { values.push_back(value[0]); });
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
