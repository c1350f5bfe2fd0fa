#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/study/axis.hpp"

namespace qrace::study {

/// The one list that is no axis. Its family fills in its fields, as some are known only when a run starts.
inline constexpr const char* kCommandKey = "command";

/// The product of a block's axes, less what it excludes.
class Grid {
 public:
  /// The position of one value on each axis.
  using Choice = std::vector<std::size_t>;

  struct Point {
    Json values;                   ///< The keys that are set here, with templates filled in.
    Json axes;                     ///< Those that vary, as they were written.
    std::vector<std::string> fed;  ///< The keys that went into a template or a condition.
  };

  /// `command` is null if the block has none. Throws SettingError.
  Grid(std::vector<Axis> axes, std::vector<Condition> exclusions, const Json& command);

  const std::vector<Axis>& axes() const { return axes_; }
  /// With the excluded points. It may be past any integer.
  double size() const;
  /// The keys that any template or condition of the block names. A family need not know them.
  const std::vector<std::string>& variables() const { return variables_; }

  /// Nothing if the point is excluded. Throws SettingError.
  std::optional<Point> point(const Choice& choice) const;

 private:
  struct Word {
    std::string text;
    std::vector<std::size_t> axes;  ///< Those that its fields name.
  };

  std::size_t use_variable(const std::string& name, const std::string& user, std::string_view cure);
  std::vector<std::size_t> use_condition(const Condition& condition, const std::string& user);
  void read_command(const Json& command);
  void put_in_order(const std::vector<std::vector<std::size_t>>& needs);

  std::vector<Axis> axes_;
  std::vector<Condition> exclusions_;
  std::vector<Word> command_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::size_t> order_;  ///< Each axis comes after those that it names.
  std::vector<std::string> variables_;
  std::vector<std::string> switches_;  ///< The keys that a `when` names.
};

}  // namespace qrace::study
