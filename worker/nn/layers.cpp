#include "worker/nn/layers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "common/base/settings.hpp"

namespace qrace::nn {
namespace {

using Word = Term::Kind;

constexpr int kLargestNumber = 65'536;
constexpr std::size_t kMostTerms = 64;
constexpr int kDefaultKernel = 3;
constexpr std::size_t kLongestQuote = 40;

/// The words without numbers. The first for a kind is its canonical one.
constexpr std::array<std::pair<std::string_view, Word>, 9> kPlainWords{{{"globalpool", Word::global_pool},
                                                                        {"globalavgpool", Word::global_avg_pool},
                                                                        {"batchnorm", Word::batch_norm},
                                                                        {"layernorm", Word::layer_norm},
                                                                        {"+sum", Word::sum},
                                                                        {"+barycentre", Word::barycentre},
                                                                        {"+barycenter", Word::barycentre},
                                                                        {"res(", Word::open_block},
                                                                        {")", Word::close_block}}};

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

  int number(int least = 1) {
    int value = -1;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error == std::errc::invalid_argument) reject();
    if (value < least || value > kLargestNumber) {
      reject(fmt::format("its numbers must be from {} to {}", least, kLargestNumber));
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  float share() {
    float value = -1;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    const bool is_share = value >= 0 && value < 1;
    if (!is_share) reject("give the share to drop, from 0 to below 1, as in dropout0.2");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool done() const { return rest_.empty(); }

  [[noreturn]] void reject(std::string_view cure) const {
    throw SettingError("layers", "\"layers\" has \"{:.{}}\"; {}", word_, kLongestQuote, cure);
  }

  [[noreturn]] void reject() const {
    throw SettingError("layers",
                       "\"layers\" has \"{:.{}}\", which is no layer; write words such as conv32, conv32:5/2:same, "
                       "pool2, avgpool2, batchnorm, dropout0.2, res32, dense9 and +sum, with spaces between",
                       word_, kLongestQuote);
  }

 private:
  std::string_view word_;
  std::string_view rest_;
};

/// What follows "conv": the channels, and then the kernel, the stride, the padding and the bias, in any order.
Term parse_conv(WordReader& reader) {
  Term term{.kind = Word::conv, .size = kDefaultKernel, .is_3d = reader.take("3d")};
  term.units = reader.number();
  int sizes = 0;
  int strides = 0;
  int paddings = 0;
  bool same = false;
  while (!reader.done()) {
    if (reader.take("/")) {
      term.stride = reader.number();
      ++strides;
    } else if (reader.take(":same")) {
      same = true;
      ++paddings;
    } else if (reader.take(":pad")) {
      term.padding = reader.number(0);
      ++paddings;
    } else if (reader.take(":bias")) {
      term.bias = true;
    } else if (reader.take(":") && reader.at_digit()) {
      term.size = reader.number();
      ++sizes;
    } else {
      reader.reject();
    }
  }
  if (std::max({sizes, strides, paddings}) > 1) reader.reject("give its kernel, stride and padding once each");
  if (same && term.size % 2 == 0) reader.reject(":same needs an odd kernel; give the padding itself, as in :pad1");
  if (same) term.padding = term.size / 2;
  return term;
}

Term parse_pool(WordReader& reader, Word kind) {
  Term term{.kind = kind, .is_3d = reader.take("3d")};
  term.size = reader.number();
  term.stride = reader.take("/") ? reader.number() : term.size;
  return term;
}

Term parse_start(WordReader& reader) {
  for (const auto& [word, kind] : kPlainWords) {
    if (reader.take(word)) return {.kind = kind};
  }
  if (reader.take("conv")) return parse_conv(reader);
  if (reader.take("pool")) return parse_pool(reader, Word::pool);
  if (reader.take("avgpool")) return parse_pool(reader, Word::avg_pool);
  if (reader.take("dense")) return {.kind = Word::dense, .units = reader.number()};
  if (reader.take("dropout")) return {.kind = Word::dropout, .rate = reader.share()};
  if (!reader.take("res")) reader.reject();
  Term term{.kind = Word::residual, .units = reader.number()};
  if (reader.take("/")) term.stride = reader.number();
  return term;
}

/// pool1 and dropout0 do nothing, which lets a grid switch them off.
bool does_nothing(const Term& term) {
  if (term.kind == Word::dropout) return term.rate == 0;
  return (term.kind == Word::pool || term.kind == Word::avg_pool) && term.size == 1 && term.stride == 1;
}

void check_blocks(std::span<const Term> terms) {
  const auto reject = [](std::string_view problem) {
    throw SettingError("layers", "\"layers\" has {}; write a block as res(conv32:same conv32:same)", problem);
  };
  const Term* open = nullptr;
  for (const Term& term : terms) {
    if (open && (term.kind == Word::open_block || term.kind == Word::residual)) reject("a block within a block");
    if (open && (term.kind == Word::sum || term.kind == Word::barycentre)) reject(to_text(term) + " within a block");
    if (term.kind == Word::open_block) open = &term;
    if (term.kind != Word::close_block) continue;
    if (!open) reject("a bracket that closes no block");
    if (std::exchange(open, nullptr) + 1 == &term) reject("an empty block");
  }
  if (open) reject("a block that is not closed");
}

}  // namespace

std::vector<Term> parse_layers(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n,";
  std::vector<Term> terms;
  for (auto start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    // A bracket ends a word too. An opening one belongs to it, and a closing one is a word of its own.
    auto end = text.find_first_of(" \t\r\n,()", start);
    if (end != std::string_view::npos && (end == start || text[end] == '(')) ++end;
    WordReader reader(text.substr(start, end - start));
    const Term term = parse_start(reader);
    if (!reader.done()) reader.reject();
    if (!does_nothing(term)) terms.push_back(term);
    if (terms.size() > kMostTerms) {
      throw SettingError("layers", "\"layers\" has more than {} layers; use fewer", kMostTerms);
    }
    start = text.find_first_not_of(kSeparators, end);
  }
  check_blocks(terms);
  return terms;
}

std::string to_text(const Term& term) {
  const auto suffix = [](std::string_view mark, int value, int usual) {
    return value == usual ? "" : fmt::format("{}{}", mark, value);
  };
  const std::string_view axes = term.is_3d ? "3d" : "";
  switch (term.kind) {
    case Word::conv: {
      const bool same = term.padding > 0 && 2 * term.padding + 1 == term.size;
      return fmt::format("conv{}{}{}{}{}{}", axes, term.units, suffix(":", term.size, kDefaultKernel),
                         suffix("/", term.stride, 1), same ? ":same" : suffix(":pad", term.padding, 0),
                         term.bias ? ":bias" : "");
    }
    case Word::pool:
    case Word::avg_pool:
      return fmt::format("{}pool{}{}{}", term.kind == Word::pool ? "" : "avg", axes, term.size,
                         suffix("/", term.stride, term.size));
    case Word::dense:
      return fmt::format("dense{}", term.units);
    case Word::dropout:
      return fmt::format("dropout{}", term.rate);
    case Word::residual:
      return fmt::format("res{}{}", term.units, suffix("/", term.stride, 1));
    default:
      return std::string(std::ranges::find(kPlainWords, term.kind, [](auto word) { return word.second; })->first);
  }
}

std::string to_text(std::span<const Term> terms) {
  std::string text;
  for (const Term& term : terms) {
    if (!text.empty() && text.back() != '(' && term.kind != Word::close_block) text += ' ';
    text += to_text(term);
  }
  return text;
}

}  // namespace qrace::nn
