#include "scheduler/replay/table.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "scheduler/race/verdict.hpp"
#include "scheduler/replay/header.hpp"
#include "scheduler/replay/trainings.hpp"

namespace qrace {
namespace {

/// Reads numbers with a decimal point or a decimal comma, and refuses a comma that could mean thousands.
class LossReader {
 public:
  LossReader(std::string_view file, char separator) : file_(file), comma_is_decimal_(separator == ';') {}

  double read(const std::string& field, std::size_t line) {
    std::string text = field.substr(field.starts_with('+') ? 1 : 0);
    boost::replace_all(text, "−", "-");
    if (text == "∞") return kInfinity;
    if (text.find('.') != std::string::npos) point_line_ = line;
    if (const auto comma = text.find(','); comma != std::string::npos) {
      if (comma_line_ == 0) comma_line_ = line;
      const bool like_thousands = text.size() - comma == 4 && !text.starts_with('0') && !text.starts_with("-0");
      comma_is_decimal_ = comma_is_decimal_ || !like_thousands;
      text[comma] = '.';
    }
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
      throw InputError("{}:{}: the loss is \"{:.40}\"; write a plain number, or nan or inf for a run that failed",
                       file_, line, field);
    }
    return as_loss(error == std::errc::result_out_of_range ? std::strtod(text.c_str(), nullptr) : value);
  }

  void check_commas() const {
    if (comma_line_ > 0 && (point_line_ > 0 || !comma_is_decimal_)) {
      throw InputError("{}:{}: the comma in this loss could mark decimals or thousands; write plain numbers, as 1234.5",
                       file_, comma_line_);
    }
  }

 private:
  std::string_view file_;
  bool comma_is_decimal_;
  std::size_t point_line_ = 0;
  std::size_t comma_line_ = 0;
};

/// Goes through the rows under a header, without the empty ones and the comments.
class Body {
 public:
  Body(const Header& header, std::string_view file) : header_(header.rows.fields()), rows_(header.rows), file_(file) {}

  bool next() {
    while (rows_.next()) {
      const auto& fields = rows_.fields();
      is_set_apart_ |= fields.empty() && has_row_names_.has_value();
      const bool is_comment =
          !fields.empty() &&
          (rows_.separator() == ' ' ? fields[0] == "#" : fields.size() == 1 && fields[0].starts_with("# "));
      // Files that were joined repeat their header.
      if (fields.empty() || fields == header_ || is_comment) continue;
      check_width();
      return true;
    }
    return false;
  }

  const std::string& operator[](std::size_t column) const {
    static const std::string empty;
    column += *has_row_names_;
    return column < rows_.fields().size() ? rows_.fields()[column] : empty;
  }
  const std::vector<std::string>& fields() const { return rows_.fields(); }
  std::size_t line() const { return rows_.line(); }
  bool is_set_apart() const { return is_set_apart_; }

 private:
  /// R's write.table begins each row with its own number, and gives that column no heading.
  void check_width() {
    const auto& fields = rows_.fields();
    const bool is_numbered = fields.size() == header_.size() + 1 && !fields[0].empty() &&
                             fields[0].find_first_not_of("0123456789") == std::string::npos;
    if (!has_row_names_) has_row_names_ = is_numbered;
    if (*has_row_names_ ? is_numbered && row_names_.insert(fields[0]).second : fields.size() <= header_.size()) return;
    throw InputError(
        "{}:{}: this row has {} fields and the header {}{}; give each column a heading, and put quotes around a "
        "field that holds '{}'",
        file_, line(), fields.size(), header_.size(),
        fields.size() <= header_.size() ? ", but the rows above have one more" : "", rows_.separator());
  }

  const std::vector<std::string>& header_;
  CsvRows rows_;
  std::string_view file_;
  std::optional<bool> has_row_names_;  ///< The first row settles it.
  std::unordered_set<std::string> row_names_;
  bool is_set_apart_ = false;
};

bool has_failed(std::string_view state) {
  return is_one_of(state, {"fail", "failed", "failure", "crashed", "error", "errored", "diverged"});
}

bool is_unfinished(std::string_view state) {
  return is_one_of(state, {"pruned", "running", "waiting", "pending", "scheduled", "queued", "paused", "killed",
                           "preempted", "cancelled", "canceled", "aborted", "interrupted"});
}

/// Reads a table in two passes: one to learn which rows are trainings, and one for their losses.
class TableReader {
 public:
  TableReader(std::string_view text, std::string_view file, const TableFormat& format)
      : file_(file), format_(format), header_(find_header(text, file, format)) {}

  Table read() {
    for (Body body(header_, file_); body.next();) rows_.push_back(survey(body));
    if (rows_.empty()) throw InputError("{}: there are no rows under the header; add one for each training", file_);
    std::vector<std::string> notes{drop_summaries(rows_, names_, file_)};
    if (header_.epoch) notes.push_back(drop_early_epochs(rows_, heading(*header_.epoch), file_));
    Table table = read_losses();
    for (const auto& [what, count] : tally_) notes.push_back(fmt::format(fmt::runtime(what), counted(count, "row")));
    std::erase(notes, "");
    if (table.names.empty()) throw InputError("{}: no row is a finished training", file_);
    table.notes = std::move(notes);
    return table;
  }

 private:
  const std::string& heading(std::size_t column) const { return header_.rows.fields()[column]; }

  std::string name_of(const Body& body) const {
    if (header_.candidate.size() == 1) return body[header_.candidate[0]];
    std::string name;
    for (const auto column : header_.candidate) {
      if (!body[column].empty()) name += fmt::format("{}{}={}", name.empty() ? "" : " ", heading(column), body[column]);
    }
    return name;
  }

  Row survey(const Body& body) {
    Row row{.line = static_cast<std::uint32_t>(body.line()), .epoch = NAN, .is_set_apart = body.is_set_apart()};
    const auto name = name_of(body);
    const auto [position, is_new] = positions_.try_emplace(name, names_.size());
    if (is_new) names_.push_back(name);
    row.candidate = position->second;
    // "mean" where the seed should be, or "Total" beside no candidate.
    bool is_summary = name.empty() && std::ranges::any_of(body.fields(), is_summary_word);
    for (const auto column : header_.training) {
      if (!body[column].empty()) row.training = split(row.training, std::string_view(body[column])) | 1;
      is_summary |= is_summary_word(body[column]) && !is_one_of(heading(column), {"name", "run_name"});
    }
    if (header_.epoch) {
      const auto& epoch = body[*header_.epoch];
      std::from_chars(epoch.data(), epoch.data() + epoch.size(), row.epoch);
    }
    if (is_summary) {
      row.is_dropped = true;
      ++tally_["leaving out {} of summaries"];
    } else if (header_.state && is_unfinished(body[*header_.state])) {
      row.is_dropped = true;
      ++tally_["leaving out {} of trainings that did not finish (" + body[*header_.state] +
               "). If the bad ones were stopped, their candidates look better than they are"];
    }
    return row;
  }

  /// Nothing for a loss that is left out.
  std::optional<double> loss_of(const Body& body, std::size_t column, LossReader& reader) {
    if (header_.state && has_failed(body[*header_.state])) {
      if (column == header_.loss[0]) ++tally_["counting {} (" + body[*header_.state] + ") as failed"];
      return kInfinity;
    }
    if (!body[column].empty() && body[column] != "NA") return reader.read(body[column], body.line());
    if (format_.empty_loss == EmptyLoss::failed) return kInfinity;
    if (format_.empty_loss == EmptyLoss::skip) return {};
    throw InputError(
        "{}:{}: this row has no loss under \"{}\"; add --empty-loss failed if such trainings failed, or "
        "--empty-loss skip if they never ran",
        file_, body.line(), heading(column));
  }

  Table read_losses() {
    std::vector<std::vector<double>> losses(names_.size());
    LossReader reader(file_, header_.rows.separator());
    auto row = rows_.begin();
    for (Body body(header_, file_); body.next(); ++row) {
      if (row->is_dropped) continue;
      if (names_[row->candidate].empty()) {
        // A run that died as it started has logged no settings.
        if (header_.state && has_failed(body[*header_.state])) {
          ++tally_["leaving out {} of failed trainings that name no candidate"];
          continue;
        }
        throw InputError("{}:{}: this row names no candidate; fill it in, or remove the row", file_, body.line());
      }
      for (const auto column : header_.loss) {
        if (const auto loss = loss_of(body, column, reader)) losses[row->candidate].push_back(*loss);
      }
    }
    reader.check_commas();
    Table table;
    for (std::size_t candidate = 0; candidate < names_.size(); ++candidate) {
      if (losses[candidate].empty()) continue;
      table.names.push_back(std::move(names_[candidate]));
      table.losses.push_back(std::move(losses[candidate]));
    }
    return table;
  }

  std::string_view file_;
  const TableFormat& format_;
  Header header_;
  std::vector<Row> rows_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::uint32_t> positions_;
  std::map<std::string, std::size_t> tally_;  ///< Rows, by the note on them; its {} is their number.
};

}  // namespace

Table parse_table(std::string_view text, std::string_view file, const TableFormat& format) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return TableReader(text, file, format).read();
}

}  // namespace qrace
