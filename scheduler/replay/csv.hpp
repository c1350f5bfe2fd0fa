#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace qrace {

/// Splits text into rows of fields, as RFC 4180 says, with any line ending and without the blanks around a field.
class CsvRows {
 public:
  CsvRows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row; false at the end. A quote that is never closed runs to the end of the text.
  bool next();

  /// The row's fields, less the empty ones at its end.
  const std::vector<std::string>& fields() const { return fields_; }
  /// Where the row begins, from 1.
  std::size_t line() const { return line_; }
  char separator() const { return separator_; }

 private:
  std::string read_field();

  std::string_view rest_;
  char separator_;
  std::vector<std::string> fields_;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
};

}  // namespace qrace
