#include "scheduler/replay/table.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "scheduler/race/verdict.hpp"
#include "scheduler/replay/csv.hpp"

namespace qrace {
namespace {

/// Titles and comments may stand above the header.
constexpr std::size_t kLastHeaderLine = 200;

/// The rows, at their header.
struct Sheet {
  CsvRows rows;
  std::size_t candidate;
  std::size_t loss;
  std::size_t width;
};

Sheet find_header(std::string_view text, std::string_view file) {
  for (const char separator : {',', ';', '\t', '|'}) {
    for (CsvRows rows(text, separator); rows.next() && rows.line() <= kLastHeaderLine;) {
      const auto& fields = rows.fields();
      const auto columns = [&](std::string_view name) {
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < fields.size(); ++i) {
          if (boost::iequals(fields[i], name)) found.push_back(i);
        }
        return found;
      };
      const auto candidate = columns("candidate");
      const auto loss = columns("loss");
      if (candidate.empty() || loss.empty()) continue;
      if (candidate.size() + loss.size() > 2) {
        throw InputError(R"({}:{}: "candidate" or "loss" heads two columns; rename one)", file, rows.line());
      }
      return {rows, candidate[0], loss[0], fields.size()};
    }
  }
  if (text.find('\0') != std::string_view::npos) {
    throw InputError("{}: this is neither a qrace log nor UTF-8 text; save the table as \"CSV UTF-8\"", file);
  }
  throw InputError("{}: no header row has the columns \"candidate\" and \"loss\"; begin with the line candidate,loss",
                   file);
}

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

}  // namespace

Table parse_table(std::string_view text, std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  auto [rows, candidate_column, loss_column, width] = find_header(text, file);
  const auto header = rows.fields();
  LossReader reader(file, rows.separator());
  Table table;
  std::unordered_map<std::string, std::size_t> positions;
  while (rows.next()) {
    const auto& fields = rows.fields();
    // Files that were joined repeat their header.
    if (fields.empty() || fields == header || (fields.size() == 1 && fields[0].starts_with("# "))) continue;
    if (fields.size() > width) {
      throw InputError("{}:{}: this row has {} fields and the header {}; put quotes around a field that holds '{}'",
                       file, rows.line(), fields.size(), width, rows.separator());
    }
    if (candidate_column >= fields.size() || fields[candidate_column].empty()) {
      throw InputError("{}:{}: this row names no candidate; fill it in, or remove the row", file, rows.line());
    }
    if (loss_column >= fields.size() || fields[loss_column].empty()) {
      throw InputError("{}:{}: this row has no loss; write nan if the run failed, or remove the row if it never ran",
                       file, rows.line());
    }
    const auto [position, is_new] = positions.try_emplace(fields[candidate_column], table.names.size());
    if (is_new) {
      table.names.push_back(position->first);
      table.losses.emplace_back();
    }
    table.losses[position->second].push_back(reader.read(fields[loss_column], rows.line()));
  }
  reader.check_commas();
  if (table.names.empty()) throw InputError("{}: there are no rows under the header; add one for each training", file);
  return table;
}

}  // namespace qrace
