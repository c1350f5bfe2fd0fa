#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/run.hpp"

namespace qrace {

using Json = nlohmann::json;

/// A mistake in one setting. Whoever knows where the setting was written adds the file and the line.
class SettingError : public InputError {
 public:
  template <class... Args>
  SettingError(std::string_view key, fmt::format_string<Args...> format, Args&&... args)
      : InputError(format, std::forward<Args>(args)...), key_(key) {}

  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// The values that a number may take.
struct Range {
  double least = -kInfinity;
  double most = kInfinity;
  bool excludes_least = false;
  bool excludes_most = false;
};
inline constexpr Range kPositive{.least = 0, .excludes_least = true};
inline constexpr Range kNonNegative{.least = 0};
inline constexpr Range kProbability{.least = 0, .most = 1, .excludes_least = true, .excludes_most = true};
inline constexpr Range kFraction{.least = 0, .most = 1, .excludes_most = true};

/// Reads one table of settings, from a study file, flags or a log, and records what was read.
///
/// The function that reads a table is thus its only schema: the keys that it asks for are the known ones, and
/// `resolved()` is the table in canonical form. A reader without a fallback requires its key; `has` makes a key
/// optional. All throw SettingError.
class Settings {
 public:
  /// `table` names the table in messages: "[guarantee]".
  Settings(Json given, std::string table);

  bool has(std::string_view key);

  double number(std::string_view key, Range range, std::optional<double> fallback = {});
  std::int64_t whole(std::string_view key, Range range, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view key, std::optional<bool> fallback = {});
  std::string text(std::string_view key, std::optional<std::string_view> fallback = {});
  /// A list of texts; one text is a list of one.
  std::vector<std::string> texts(std::string_view key);
  /// The position of the value in `names`, in any letter case.
  std::size_t choice(std::string_view key, std::span<const std::string_view> names,
                     std::optional<std::size_t> fallback = {});
  /// A value of any type, which the caller checks.
  const Json& any(std::string_view key);

  /// A choice among the values of an enumeration, which `names` lists in order.
  template <class Enum>
    requires std::is_enum_v<Enum>
  Enum choice(std::string_view key, std::span<const std::string_view> names, Enum fallback) {
    return static_cast<Enum>(choice(key, names, static_cast<std::size_t>(fallback)));
  }

  /// Records `value` as the canonical form of `key`.
  void resolve_as(std::string_view key, Json value);

  /// The keys that were given and never asked for.
  std::vector<std::string> unread() const;
  /// Throws for the first unread key that is not in `excused`, and suggests the nearest known one.
  void reject_unknown(std::span<const std::string> excused = {}) const;

  /// All that was read, with fallbacks filled in and whole numbers as integers.
  const Json& resolved() const { return resolved_; }

 private:
  /// The given value, or null if it is absent and may be.
  const Json* find(std::string_view key, bool optional);

  Json given_;
  Json resolved_ = Json::object();
  std::string table_;
  std::vector<std::string> known_;
};

/// `value` on one line. Bytes that are not UTF-8, as a user's program or file name may have, become U+FFFD.
std::string json_text(const Json& value);

/// One JSON value for `32` and `32.0`.
Json canonical_number(double value);

}  // namespace qrace
