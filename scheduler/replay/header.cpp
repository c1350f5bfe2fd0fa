#include "scheduler/replay/header.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <set>
#include <span>
#include <tuple>

#include "common/base/error.hpp"

namespace qrace {
namespace {

/// Titles and comments may stand above the header.
constexpr std::size_t kLastHeaderLine = 200;
constexpr std::size_t kMostListed = 100;

using Names = std::span<const std::string>;

std::string_view after_last(std::string_view name, const char* marks) {
  return name.substr(name.find_last_of(marks) + 1);
}

/// Tools put their own words first: params_seed, config/seed, params.seed.
bool names_training(std::string_view name) {
  return is_one_of(after_last(name, "_/. "), {"seed", "fold", "instance", "repeat", "replicate", "rep"}) ||
         is_one_of(after_last(name, "/."), {"run", "run_id", "run id", "run_uuid", "run_name", "trial", "trial_id",
                                            "number", "name", "random_state"});
}

bool matches(const std::string& name, const std::string& wanted) {
  if (boost::iequals(name, wanted)) return true;
  return wanted.find('*') != std::string::npos &&
         fnmatch(boost::replace_all_copy(wanted, "[", "\\[").c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

/// The first of `wanted` that heads no column; null if all do.
const std::string* first_missing(Names fields, Names wanted) {
  for (const auto& name : wanted) {
    if (std::ranges::none_of(fields, [&](const std::string& field) { return matches(field, name); })) return &name;
  }
  return nullptr;
}

std::vector<std::size_t> find_columns(const CsvRows& rows, std::string_view file, Names wanted, bool of_candidates) {
  std::set<std::size_t> found;
  for (const auto& name : wanted) {
    std::size_t exact = 0;
    for (std::size_t i = 0; i < rows.fields().size(); ++i) {
      const auto& field = rows.fields()[i];
      const bool is_exact = boost::iequals(field, name);
      exact += is_exact;
      // "params_*" is not meant to make a candidate of each seed.
      const bool is_seed = of_candidates && is_one_of(after_last(field, "_/. "), {"seed"});
      if (is_exact || (matches(field, name) && !is_seed)) found.insert(i);
    }
    if (exact > 1) throw InputError(R"({}:{}: "{}" heads two columns; rename one)", file, rows.line(), name);
  }
  return {found.begin(), found.end()};
}

Header read_header(const CsvRows& rows, std::string_view file, const TableFormat& format) {
  Header header{.rows = rows,
                .candidate = find_columns(rows, file, format.candidate_columns, true),
                .loss = find_columns(rows, file, format.loss_columns, false)};
  if (header.candidate.empty()) throw InputError("{}: --candidate-columns names nothing but a seed", file);
  for (std::size_t i = 0; i < rows.fields().size(); ++i) {
    const auto& name = rows.fields()[i];
    const auto uses = std::ranges::count(header.candidate, i) + std::ranges::count(header.loss, i);
    if (uses > 1) throw InputError(R"({}: "{}" is named both as a loss and as a candidate's column)", file, name);
    if (uses > 0) continue;
    if (names_training(name)) header.training.push_back(i);
    if (!header.state && is_one_of(name, {"state", "status"})) header.state = i;
    const bool counts_epochs = is_one_of(
        after_last(name, "/."), {"epoch", "step", "_step", "global_step", "iter", "iteration", "training_iteration"});
    if (counts_epochs && (!header.epoch || is_one_of(name, {"epoch"}))) header.epoch = i;
  }
  return header;
}

[[noreturn]] void reject_columns(Names fields, std::string_view file, const TableFormat& format) {
  std::vector<std::string> missing;
  if (const auto* name = first_missing(fields, format.candidate_columns)) missing.push_back(*name);
  if (const auto* name = first_missing(fields, format.loss_columns)) missing.push_back(*name);
  std::vector<std::string> found;
  for (const auto& field : fields) {
    if (!field.empty() && found.size() < kMostListed) found.push_back(fmt::format("\"{:.60}\"", field));
  }
  throw InputError(
      "{}: no column is headed \"{}\"; the columns are {}{}. Name yours with --candidate-columns A,B and "
      "--loss-column NAME; for a column for each seed, write --loss-column 'loss_*'",
      file, fmt::join(missing, "\" or \""), fmt::join(found, ", "), fields.size() > kMostListed ? ", …" : "");
}

}  // namespace

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return word.size() == text.size() && boost::iequals(text, word); });
}

Header find_header(std::string_view text, std::string_view file, const TableFormat& format) {
  std::vector<std::string> likeliest;
  std::tuple<bool, int, std::size_t> best;
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    for (CsvRows rows(text, separator); rows.next() && rows.line() <= kLastHeaderLine;) {
      const auto& fields = rows.fields();
      const int found = !first_missing(fields, format.candidate_columns) + !first_missing(fields, format.loss_columns);
      if (fields.size() < 2 || (separator == ' ' && fields[0] == "#")) continue;
      if (found == 2) return read_header(rows, file, format);
      // The words of a title are no columns.
      if (const std::tuple score{separator != ' ', found, fields.size()}; score > best) {
        best = score;
        likeliest = fields;
      }
    }
  }
  if (text.find('\0') != std::string_view::npos) {
    throw InputError("{}: this is neither a qrace log nor UTF-8 text; save the table as \"CSV UTF-8\"", file);
  }
  if (likeliest.empty()) throw InputError("{}: there is no header row; begin with the line candidate,loss", file);
  reject_columns(likeliest, file, format);
}

}  // namespace qrace
