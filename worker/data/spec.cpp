#include "worker/data/spec.hpp"

#include <set>

namespace qrace::data {
namespace {

constexpr std::array<std::string_view, 3> kCellScalingNames{"none", "log", "sqrt"};

std::vector<std::string> texts_or_none(Settings& settings, std::string_view key) {
  if (!settings.has(key) || settings.any(key) == Json::array()) return {};
  return settings.texts(key);
}

template <class Whole>
std::vector<Whole> wholes_or_none(Settings& settings, const std::string& key, Range range) {
  if (!settings.has(key)) return {};
  const Json& given = settings.any(key);
  std::vector<Whole> values;
  for (const auto& item : given.is_array() ? given : Json::array({given})) {
    try {
      values.push_back(Settings({{key, item}}, "[data]").whole(key, range));
    } catch (const SettingError& error) {
      throw SettingError(key, "an item of {}", error.what());
    }
  }
  settings.resolve_as(key, values);
  return values;
}

std::optional<std::size_t> size_or_none(Settings& settings, std::string_view key) {
  if (!settings.has(key)) return {};
  return settings.whole(key, {.least = 1});
}

}  // namespace

DataSpec read_data_spec(Settings& settings) {
  DataSpec spec;
  spec.paths = settings.texts("path");
  spec.test_paths = texts_or_none(settings, "test_path");

  spec.inputs = settings.texts("inputs");
  spec.shape = wholes_or_none<std::size_t>(settings, "shape", {.least = 1, .most = 1e9});
  if (spec.shape.size() > 3) {
    throw SettingError("shape", "\"shape\" is that of one event: [cells], [height, width] or [layers, height, width]");
  }
  if (settings.has("layers_last")) spec.layers_last = settings.flag("layers_last");
  spec.cell_scaling = settings.choice("cell_scaling", kCellScalingNames, CellScaling::none);
  if (spec.cell_scaling == CellScaling::log) {
    spec.log_offset = settings.number("log_offset", {.least = 1e-30}, 1);
  } else if (settings.has("log_offset")) {
    throw SettingError("log_offset", R"("log_offset" needs cell_scaling = "log")");
  }
  spec.scalars = texts_or_none(settings, "scalars");

  spec.targets = settings.texts("target");
  spec.loss = settings.choice("loss", kLossNames, Loss::rmse);
  spec.classes = wholes_or_none<std::int64_t>(settings, "classes", {});
  if (!spec.classes.empty() && !classifies(spec.loss)) {
    throw SettingError("classes", R"("classes" needs loss = "cross_entropy" or "logistic")");
  }
  if (std::set(spec.classes.begin(), spec.classes.end()).size() != spec.classes.size()) {
    throw SettingError("classes", R"("classes" has a label twice; list each once)");
  }
  if (settings.has("weight")) spec.weight = settings.text("weight");
  spec.cuts = texts_or_none(settings, "cut");

  spec.train_size = size_or_none(settings, "train_size");
  spec.test_size = size_or_none(settings, "test_size");
  spec.holdout_size = settings.whole("holdout_size", kNonNegative, 0);
  settings.reject_unknown();
  return spec;
}

DataSpec read_data_spec(const Json& resolved) {
  Settings settings(resolved, "[data]");
  return read_data_spec(settings);
}

}  // namespace qrace::data
