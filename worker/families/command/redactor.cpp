#include "worker/families/command/redactor.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>

#include "common/base/settings.hpp"

namespace qrace::command {
namespace {

/// A shorter value, such as the 1 of USE_AUTH=1, would mask ordinary text.
constexpr std::size_t kShortestSecret = 6;
constexpr std::size_t kLongestQuote = 200;

constexpr std::array kSecretEndings{"TOKEN",      "TOKENS",      "SECRET", "SECRETS", "PASSWORD", "PASSWD",
                                    "PASSPHRASE", "CREDENTIAL",  "KEY",    "KEYS",    "COOKIE",   "AUTHORIZATION",
                                    "WEBHOOK",    "CREDENTIALS", "AUTH",   "JWT"};
constexpr std::array kSecretWords{"PASS", "PWD", "PW", "PAT", "DSN", "BEARER"};

bool sounds_secret(const std::string& name) {
  if (name == "PWD") return false;
  std::vector<std::string> words;
  boost::split(words, boost::to_upper_copy(name), [](char letter) { return letter < 'A' || letter > 'Z'; });
  return std::ranges::any_of(words, [](const std::string& word) {
    return std::ranges::any_of(kSecretEndings, [&](const char* ending) { return word.ends_with(ending); }) ||
           std::ranges::find(kSecretWords, word) != kSecretWords.end();
  });
}

/// Of scheme://user:password@host, or the token of scheme://token@host.
std::string_view password_in(std::string_view url) {
  const auto scheme = url.find("://");
  if (scheme == std::string_view::npos) return {};
  url.remove_prefix(scheme + 3);
  const auto at = url.substr(0, url.find('/')).rfind('@');
  if (at == std::string_view::npos) return {};
  url = url.substr(0, at);
  return url.substr(url.find(':') + 1);
}

/// The bytes of the escape sequence or control character at the start of UTF-8 `text`; 0 if there is none.
std::size_t control_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  if (text.starts_with("\033[")) {
    std::size_t end = 2;
    while (byte(end) >= 0x20 && byte(end) < 0x40) ++end;
    return end + (byte(end) >= 0x40 && byte(end) < 0x7f);
  }
  if (text.starts_with("\033]")) return std::min(text.find_first_of("\a\033\n", 2), text.size());
  if (text.starts_with("\033\\")) return 2;
  if ((byte(0) < 0x20 && byte(0) != '\n' && byte(0) != '\t') || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) < 0xa0) return 2;
  // U+202A to U+202E and U+2066 to U+2069 change the direction of the text after them.
  const bool reorders = (byte(1) == 0x80 && byte(2) >= 0xaa && byte(2) <= 0xae) ||
                        (byte(1) == 0x81 && byte(2) >= 0xa6 && byte(2) <= 0xa9);
  return byte(0) == 0xe2 && reorders ? 3 : 0;
}

std::string printable(std::string_view bytes) {
  const auto text = Json::parse(json_text(bytes)).get<std::string>();
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    const auto length = control_length(rest);
    if (length == 0) kept += rest[0];
    if (rest[0] == '\r' && !rest.starts_with("\r\n")) kept += '\n';  // A progress bar's.
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return kept;
}

}  // namespace

Redactor::Redactor(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    std::vector<std::string> lines;
    boost::split(lines, printable(sounds_secret(name) ? std::string_view(value) : password_in(value)),
                 boost::is_any_of("\n"));
    for (auto& line : lines) {
      boost::trim(line);
      if (line.size() >= kShortestSecret) secrets_.push_back(std::move(line));
    }
  }
  std::ranges::sort(secrets_, std::ranges::greater(), &std::string::size);
}

std::string Redactor::clean(std::string_view text) const {
  auto cleaned = printable(text);
  for (const auto& secret : secrets_) boost::replace_all(cleaned, secret, "***");
  return cleaned;
}

std::string Redactor::quote(std::string_view line) const { return json_text(clean(line).substr(0, kLongestQuote)); }

}  // namespace qrace::command
