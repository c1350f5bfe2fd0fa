#include "worker/families/family.hpp"

#include "common/base/text.hpp"
#include "common/study/template.hpp"
#include "worker/families/command/data_exchange.hpp"
#include "worker/families/command/trainer.hpp"

namespace qrace::command {
namespace {

constexpr const char* kOwnRandomness = "own_randomness";

/// `any` alone would make 0.0 the integer 0.
void read_as_written(Settings& settings, const std::string& key) { settings.resolve_as(key, settings.any(key)); }

/// It changes no training, so it stays out of the parameters, and adding it to a study makes no new candidates.
bool has_own_randomness(Settings& settings) {
  return settings.has(kOwnRandomness) && Settings(settings).flag(kOwnRandomness);
}

void read_field(Settings& settings, const std::string& field, bool is_persistent) {
  if (field == kSeedField || field == kOutputField) {
    if (!is_persistent) return;
    throw SettingError("command", R"(a persistent "command" serves many runs; it gets "{}" in each request)", field);
  }
  if (!settings.has(field)) {
    const auto hint = did_you_mean(field, settings.unread());
    throw SettingError("command", R"("command" uses "{}", which this block does not set{})", field,
                       hint.empty() ? "; add a line that sets it, or write a brace twice" : hint);
  }
  read_as_written(settings, field);
}

/// The parameters are the command as it was written and the keys that fill it. A persistent one is sent every key.
study::CandidateTraits read(Settings& settings, const data::DataLayout* data) {
  const bool is_persistent = settings.flag("persistent", false);
  bool varies = has_own_randomness(settings) || is_persistent;
  for (const auto& key : settings.unread()) {
    if (key == kSeedField || key == kOutputField) {
      throw SettingError(key, R"(each run gets its own "{0}", as {{{0}}}; remove this key, or rename it)", key);
    }
  }
  for (const auto& word : settings.texts("command")) {
    if (word.find('\0') != std::string::npos) throw SettingError("command", R"("command" has a NUL; remove it)");
    const study::Template pattern(word, "command");
    for (const auto& field : pattern.fields()) {
      read_field(settings, field, is_persistent);
      varies |= field == kSeedField;
    }
  }
  if (!varies) {
    throw SettingError(
        "command",
        R"("command" never names {{seed}}, so all its runs may be one and the same training; )"
        R"(pass it, as in "--seed={{seed}}", or set own_randomness = true if the trainer draws a new seed each time)");
  }
  const bool predicts = settings.has(kPredictsKey) && settings.flag(kPredictsKey);
  auto traits = predicts ? read_exchange(settings, data, is_persistent) : study::CandidateTraits{};
  if (is_persistent) {
    for (const auto& key : settings.unread()) read_as_written(settings, key);
  }
  return traits;
}

}  // namespace

extern const families::Family command_family{.name = "command", .read = read, .make_trainer = make_command_trainer};

}  // namespace qrace::command
