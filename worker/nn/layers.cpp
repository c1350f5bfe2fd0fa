#include "worker/nn/layers.hpp"

#include <algorithm>
#include <charconv>

#include "common/base/settings.hpp"

namespace qrace::nn {
namespace {

constexpr int kLargestNumber = 65'536;
constexpr std::size_t kMostTerms = 64;
constexpr int kDefaultKernel = 3;
constexpr std::size_t kLongestQuote = 40;

/// Takes one word apart from left to right.
class WordReader {
 public:
  explicit WordReader(std::string_view word) : word_(word), rest_(word) {}

  /// Skips `prefix`, which is in lower case, if it comes next.
  bool take(std::string_view prefix) {
    const auto same = [](char given, char lower) {
      return given == lower || (given >= 'A' && given <= 'Z' && given - 'A' + 'a' == lower);
    };
    if (!std::ranges::equal(rest_.substr(0, prefix.size()), prefix, same)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  int number() {
    int value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error == std::errc::invalid_argument) reject();
    if (value < 1 || value > kLargestNumber) {
      throw SettingError("layers", "\"layers\" has \"{:.{}}\"; its numbers must be from 1 to {}", word_, kLongestQuote,
                         kLargestNumber);
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool done() const { return rest_.empty(); }

  [[noreturn]] void reject() const {
    throw SettingError("layers",
                       "\"layers\" has \"{:.{}}\", which is no layer; write words such as conv32, conv32:5, pool2, "
                       "pool2/1, dense9, +sum and +barycentre, with spaces between",
                       word_, kLongestQuote);
  }

 private:
  std::string_view word_;
  std::string_view rest_;
};

Term parse_term(std::string_view word) {
  WordReader reader(word);
  Term term;
  if (reader.take("conv")) {
    term = {.kind = Term::Kind::conv, .units = reader.number()};
    term.size = reader.take(":") ? reader.number() : kDefaultKernel;
  } else if (reader.take("pool")) {
    term = {.kind = Term::Kind::pool, .size = reader.number()};
    term.stride = reader.take("/") ? reader.number() : term.size;
  } else if (reader.take("dense")) {
    term = {.kind = Term::Kind::dense, .units = reader.number()};
  } else if (reader.take("+sum")) {
    term.kind = Term::Kind::sum;
  } else if (reader.take("+barycentre") || reader.take("+barycenter")) {
    term.kind = Term::Kind::barycentre;
  }
  if (!reader.done()) reader.reject();
  return term;
}

}  // namespace

std::vector<Term> parse_layers(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n,";
  std::vector<Term> terms;
  for (auto start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(kSeparators, start);
    const Term term = parse_term(text.substr(start, end - start));
    // pool1 does nothing, which lets a grid switch pooling off.
    if (term != Term{.kind = Term::Kind::pool}) terms.push_back(term);
    if (terms.size() > kMostTerms) {
      throw SettingError("layers", "\"layers\" has more than {} layers; use fewer", kMostTerms);
    }
    start = text.find_first_not_of(kSeparators, end);
  }
  return terms;
}

std::string to_text(const Term& term) {
  const auto suffix = [](char mark, int value, int usual) {
    return value == usual ? "" : fmt::format("{}{}", mark, value);
  };
  switch (term.kind) {
    case Term::Kind::conv:
      return fmt::format("conv{}{}", term.units, suffix(':', term.size, kDefaultKernel));
    case Term::Kind::pool:
      return fmt::format("pool{}{}", term.size, suffix('/', term.stride, term.size));
    case Term::Kind::dense:
      return fmt::format("dense{}", term.units);
    case Term::Kind::sum:
      return "+sum";
    case Term::Kind::barycentre:
      break;
  }
  return "+barycentre";
}

std::string to_text(std::span<const Term> terms) {
  std::string text;
  for (const Term& term : terms) text += (text.empty() ? "" : " ") + to_text(term);
  return text;
}

}  // namespace qrace::nn
