#include "common/study/grid.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

/// Texts are compared in any letter case, as choices are read.
std::partial_ordering compare(const Json* left, const Json* right) {
  if (!left || !right) return std::partial_ordering::unordered;
  if (left->is_number() && right->is_number()) return left->get<double>() <=> right->get<double>();
  const bool same = left->is_string() && right->is_string()
                        ? boost::iequals(left->get_ref<const std::string&>(), right->get_ref<const std::string&>())
                        : *left == *right;
  return same ? std::partial_ordering::equivalent : std::partial_ordering::less;
}

/// A misspelt value would otherwise make its comparison false in silence.
void check_side(const Axis& axis, Relation relation, const Operand& other, const std::string& user) {
  if (relation != Relation::equal && relation != Relation::unequal) {
    const bool numeric = std::ranges::all_of(axis.values, [](const auto& value) { return value.given.is_number(); });
    if (numeric && (!other.name.empty() || other.literal.is_number())) return;
    throw SettingError(user, R"("{}" orders "{}", and only numbers have an order; use == or !=)", user, axis.key);
  }
  const auto matches = [&](const auto& value) { return std::is_eq(compare(&value.given, &other.literal)); };
  if (other.literal.is_string() && std::ranges::none_of(axis.values, matches)) {
    throw SettingError(user, R"("{}" compares "{}" with '{}', which is none of its values; correct or remove it)", user,
                       axis.key, as_text(other.literal));
  }
}

}  // namespace

Grid::Grid(std::vector<Axis> axes, std::vector<Condition> exclusions, const Json& command)
    : axes_(std::move(axes)), exclusions_(std::move(exclusions)) {
  for (std::size_t i = 0; i < axes_.size(); ++i) positions_[axes_[i].key] = i;
  std::vector<std::vector<std::size_t>> needs;
  for (const auto& axis : axes_) {
    auto& needed = needs.emplace_back();
    if (axis.when) needed = use_condition(*axis.when, axis.key);
    for (const auto position : needed) switches_.push_back(axes_[position].key);
    for (const auto& value : axis.values) {
      if (!value.pattern) continue;
      for (const auto& field : value.pattern->fields()) {
        needed.push_back(use_variable(field, axis.key, "; add a line that sets it, or write a brace twice"));
      }
    }
  }
  if (!command.is_null()) read_command(command);
  // A key that only an exclusion names has no effect, so that does not make it a variable.
  const auto variables = variables_;
  for (const auto& exclusion : exclusions_) use_condition(exclusion, "exclude");
  variables_ = variables;
  put_in_order(needs);
}

std::size_t Grid::use_variable(const std::string& name, const std::string& user, std::string_view cure) {
  const auto found = positions_.find(name);
  if (found == positions_.end()) {
    std::vector<std::string> keys;
    for (const auto& axis : axes_) {
      if (axis.key != user) keys.push_back(axis.key);
    }
    const auto hint = name.size() > 2 ? did_you_mean(name, keys) : "";
    throw SettingError(user, R"("{}" uses "{}", which this block does not set{})", user, name,
                       hint.empty() ? cure : hint);
  }
  if (std::ranges::find(variables_, name) == variables_.end()) variables_.push_back(name);
  return found->second;
}

std::vector<std::size_t> Grid::use_condition(const Condition& condition, const std::string& user) {
  std::vector<std::size_t> used;
  const auto use = [&](const Operand& side, Relation relation, const Operand& other) {
    if (side.name.empty()) return;
    used.push_back(use_variable(side.name, user, "; if it is a text, put it in 'quotes'"));
    check_side(axes_[used.back()], relation, other, user);
  };
  for (const auto& all : condition.alternatives) {
    for (const auto& one : all) {
      use(one.left, one.relation, one.right);
      use(one.right, one.relation, one.left);
    }
  }
  return used;
}

void Grid::read_command(const Json& command) {
  if (!command.is_array() || command.empty() ||
      std::any_of(command.begin(), command.end(), [](const Json& item) { return item.is_structured(); })) {
    throw SettingError(kCommandKey,
                       R"(no shell runs "command", so it must be a list of words, such as ["python", "train.py"])");
  }
  for (const auto& item : command) {
    Word word{.text = as_text(item)};
    const Template pattern(word.text, kCommandKey);
    for (const auto& field : pattern.fields()) {
      if (positions_.contains(field)) word.axes.push_back(use_variable(field, kCommandKey, ""));
    }
    const bool may_vanish = std::ranges::any_of(word.axes, [&](auto axis) { return axes_[axis].when.has_value(); });
    if (may_vanish && word.text.starts_with('{') && !command_.empty() && command_.back().text.starts_with('-') &&
        command_.back().text.find('=') == std::string::npos) {
      throw SettingError(kCommandKey, R"("{0}" would stay in "command" where "{1}" is left out; write "{0}={1}")",
                         command_.back().text, word.text);
    }
    command_.push_back(std::move(word));
  }
}

void Grid::put_in_order(const std::vector<std::vector<std::size_t>>& needs) {
  enum class Mark { fresh, open, placed };
  std::vector<Mark> marks(axes_.size(), Mark::fresh);
  const auto place = [&](const auto& self, std::size_t axis) -> void {
    if (marks[axis] == Mark::placed) return;
    if (marks[axis] == Mark::open) {
      throw SettingError(axes_[axis].key, "\"{}\" depends on itself; rename the field, or break the circle",
                         axes_[axis].key);
    }
    marks[axis] = Mark::open;
    for (const auto needed : needs[axis]) self(self, needed);
    marks[axis] = Mark::placed;
    order_.push_back(axis);
  };
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) place(place, axis);
}

double Grid::size() const {
  double size = 1;
  for (const auto& axis : axes_) size *= static_cast<double>(axis.size());
  return size;
}

std::optional<Grid::Point> Grid::point(const Choice& choice) const {
  std::map<std::size_t, Axis::Value> drawn;
  const auto value_on = [&](std::size_t i) -> const Axis::Value& {
    if (!axes_[i].span) return axes_[i].values[choice[i]];
    return drawn.contains(i) ? drawn.at(i) : drawn.emplace(i, axes_[i].value_at(choice[i])).first->second;
  };
  std::vector<const Json*> chosen(axes_.size());  // Null where the key is not set.
  const auto side = [&](const Operand& operand) {
    return operand.name.empty() ? &operand.literal : chosen[positions_.at(operand.name)];
  };
  const auto holds = [&](const Condition& condition) {
    return condition.holds([&](const Comparison& one) { return compare(side(one.left), side(one.right)); });
  };
  for (const auto i : order_) {
    if (!axes_[i].when || holds(*axes_[i].when)) chosen[i] = &value_on(i).given;
  }
  if (std::ranges::any_of(exclusions_, holds)) return {};

  Point point{.values = Json::object(), .axes = Json::object(), .fed = switches_};
  for (const auto i : order_) {
    if (!chosen[i]) continue;
    const auto& key = axes_[i].key;
    if (axes_[i].varies) point.axes[key] = *chosen[i];
    const auto& pattern = value_on(i).pattern;
    const auto value_of = [&](const std::string& field) -> const Json& {
      if (!point.values.contains(field)) {
        throw SettingError(key, R"("{}" uses "{}" where its "when" leaves it unset; widen that "when")", key, field);
      }
      point.fed.push_back(field);
      return point.values[field];
    };
    point.values[key] = pattern ? Json(pattern->fill(value_of)) : *chosen[i];
  }
  if (!command_.empty()) {
    // A request has types, and Adam refuses a beta of 0 for 0.0. A word has none, and there 1e3 may be meant as a
    // count.
    const bool is_persistent = point.values.value("persistent", Json()) == true;
    for (const auto i : order_) {
      const auto& value = value_on(i);
      if (chosen[i] && !value.pattern && (is_persistent || axes_[i].has_fractions))
        point.values[axes_[i].key] = value.written;
    }
  }
  for (const auto& word : command_) {
    if (std::ranges::all_of(word.axes, [&](auto axis) { return chosen[axis] != nullptr; })) {
      point.values[kCommandKey].push_back(word.text);
    }
  }
  return point;
}

}  // namespace qrace::study
