#include "worker/data/survey.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/text.hpp"
#include "common/study/sizes.hpp"
#include "worker/data/source.hpp"

namespace qrace::data {
namespace {

constexpr std::size_t kMostClasses = 1000;
/// Every training is scored on the whole test set, so more would cost time for little precision.
constexpr std::size_t kLargestDefaultTestSize = 20'000;
constexpr std::size_t kDefaultHoldoutPercent = 15;
constexpr std::size_t kLargestDefaultHoldout = 20'000;

DataLayout layout_of(const Source& source, const DataSpec& spec) {
  const auto targets = static_cast<int>(width_of(source.targets));
  if (classifies(spec.loss) && targets != 1) {
    throw SettingError("target",
                       R"({} is not one label an event, as {} needs; for one-hot labels write argmax({}) instead)",
                       source.targets[0].label(), name_of(spec.loss), spec.targets[0]);
  }
  return {.shape = CellMap(source.inputs, spec).shape(),
          .scalars = static_cast<int>(width_of(source.scalars)),
          .targets = targets,
          .outputs = targets,
          .loss = spec.loss,
          .log_targets = spec.log_targets,
          .cells_are_scaled = spec.cell_scaling != CellScaling::none};
}

std::string describe(const DataLayout& layout) {
  return fmt::format("{} × {} × {} cells, {} and {}", layout.shape.channels, layout.shape.height, layout.shape.width,
                     counted(layout.scalars, "scalar"), counted(layout.targets, "target"));
}

void collect_labels(const Column& target, const std::vector<bool>& passes, std::set<std::int64_t>& labels) {
  target.read([&](std::size_t event, std::span<const double> value) {
    if (!passes.empty() && !passes[event]) return;
    if (value[0] != std::trunc(value[0]) || std::abs(value[0]) > 0x1p53) {
      throw SettingError("target",
                         R"({} is {} at event {}, and a label is a whole number; for a quantity use loss = "rmse")",
                         target.label(), value[0], event);
    }
    labels.insert(static_cast<std::int64_t>(value[0]));
    if (labels.size() > kMostClasses) {
      throw SettingError("target", R"({} has more than {} labels; for a quantity use loss = "rmse")", target.label(),
                         with_commas(kMostClasses));
    }
  });
}

void settle_classes(Survey& survey, const DataSpec& spec, const std::set<std::int64_t>& labels) {
  survey.classes = spec.classes.empty() ? std::vector(labels.begin(), labels.end()) : spec.classes;
  const auto count = survey.classes.size();
  if (count < 2) throw SettingError("target", R"("{}" has only one class; there must be two or more)", spec.targets[0]);
  if (spec.loss == Loss::logistic && count > 2) {
    throw SettingError("loss", R"("{}" has {} classes, and "logistic" takes two; use loss = "cross_entropy")",
                       spec.targets[0], count);
  }
  if (spec.loss == Loss::cross_entropy) survey.layout.outputs = static_cast<int>(count);
}

/// It takes nothing from the `claimed` events, which the study's own sizes ask for.
std::size_t default_holdout(std::size_t events, std::size_t claimed) {
  const auto size =
      std::min({events * kDefaultHoldoutPercent / 100, kLargestDefaultHoldout, events - std::min(events, claimed)});
  return size < study::kLeastHoldout ? 0 : size;
}

void settle_sizes(Survey& survey, const DataSpec& spec, std::size_t largest_train_size) {
  const auto* where = spec.cuts.empty() ? "" : " that pass the cut";
  const auto main_events = survey.events - survey.test_file_events;
  const bool has_test_files = !spec.test_paths.empty();
  if (main_events == 0 || (has_test_files && survey.test_file_events == 0)) {
    throw SettingError("cut", R"(no event of "{}" passes "cut"; check its units)", main_events ? "test_path" : "path");
  }
  if (has_test_files) {
    survey.test_size = spec.test_size.value_or(survey.test_file_events);
    if (survey.test_size > survey.test_file_events) {
      throw SettingError("test_size", R"("test_size" is {}, and "test_path" has {}{}; lower it)",
                         with_commas(survey.test_size), counted(survey.test_file_events, "event"), where);
    }
  } else {
    // The default gives way to the sizes that were set.
    const auto spare = main_events - std::min(main_events, spec.train_size.value_or(1) + spec.holdout_size.value_or(0));
    survey.test_size = spec.test_size.value_or(std::max<std::size_t>(
        1, std::min({main_events / 5, kLargestDefaultTestSize, std::max(spare, main_events / 20)})));
  }

  const auto test_share = has_test_files ? 0 : survey.test_size;
  // Where the study sets no size to train on, the hold-out takes at most half of what the test set leaves.
  const auto half_of_rest = (main_events - std::min(main_events, test_share) + 1) / 2;
  const auto to_train_on = std::max(spec.train_size.value_or(half_of_rest), largest_train_size);
  survey.holdout_size = spec.holdout_size.value_or(default_holdout(main_events, test_share + to_train_on));
  if (test_share + survey.holdout_size >= main_events) {
    throw SettingError(survey.holdout_size > test_share ? "holdout_size" : "test_size",
                       R"("test_size" and "holdout_size" set aside {} of {}{}, and leave none to train on; lower them)",
                       with_commas(test_share + survey.holdout_size), counted(main_events, "event"), where);
  }
  auto& layout = survey.layout;
  layout.pool_size = main_events - test_share - survey.holdout_size;
  layout.train_size = spec.train_size.value_or(layout.pool_size - layout.pool_size / 5);
  if (layout.train_size > layout.pool_size) {
    throw SettingError("train_size", R"("train_size" is {}, and of {}{} the test and holdout sets leave {}; lower it)",
                       with_commas(layout.train_size), counted(main_events, "event"), where,
                       with_commas(layout.pool_size));
  }
}

}  // namespace

Column bin_column(const Source& source, const std::string& text) {
  Column column = source.column(text, "bin_by");
  if (column.width() == 1) return column;
  throw SettingError("bin_by",
                     R"({} is not one value for each of {}, as "bin_by" needs; pick one with [0], sum() or norm())",
                     column.label(), counted(source.events(), "event"));
}

Survey survey_data(const DataSpec& spec, const std::filesystem::path& directory, std::size_t largest_train_size) {
  Survey survey;
  std::set<std::filesystem::path> seen;
  std::set<std::int64_t> labels;
  const auto add_file = [&](const std::filesystem::path& path, std::string_view key) {
    const Source source(path, key, spec);
    if (!seen.insert(canonical(path)).second) {
      throw SettingError(key, "{} is named twice, so its events would be both trained and tested on; name it once",
                         path.string());
    }
    const auto layout = layout_of(source, spec);
    if (spec.bin_by) bin_column(source, *spec.bin_by);
    if (survey.files.empty()) survey.layout = layout;
    if (describe(layout) != describe(survey.layout)) {
      throw SettingError(key, "{} has {} an event, and {} has {}; all files must agree", path.string(),
                         describe(layout), survey.files[0].path.string(), describe(survey.layout));
    }
    auto& file = survey.files.emplace_back(Survey::File{.path = path, .passes = source.select(spec)});
    file.events = source.events() - std::count(file.passes.begin(), file.passes.end(), false);
    survey.events += file.events;
    if (classifies(spec.loss) && spec.classes.empty()) collect_labels(source.targets[0], file.passes, labels);
    return file.events;
  };
  for (const auto& path : find_files(spec.paths, directory, "path")) add_file(path, "path");
  for (const auto& path : find_files(spec.test_paths, directory, "test_path")) {
    survey.test_file_events += add_file(path, "test_path");
  }
  if (survey.events > UINT32_MAX) {
    throw SettingError("path", "the files have {}, too many for memory; name fewer", counted(survey.events, "event"));
  }
  settle_sizes(survey, spec, largest_train_size);
  if (classifies(spec.loss)) settle_classes(survey, spec, labels);
  for (const auto& metric : all_metrics(spec)) {
    if (!metric.ranks() || survey.classes.size() == 2) continue;
    throw SettingError(
        metric == spec.metric ? "metric" : "extra_metrics",
        R"(the metric "{}" sets a signal against a background, and "{}" has {} classes; keep two with a "cut")",
        metric.text, spec.targets[0], survey.classes.size());
  }
  return survey;
}

DataLayout read_layout(Settings& settings, const std::filesystem::path& directory) {
  // While the candidates' sizes are unknown, the hold-out must leave them every event.
  const auto largest_train_size = settings.resolved().value(study::kLargestTrainSizeKey, std::size_t{UINT32_MAX});
  const auto survey = survey_data(read_data_spec(settings), directory, largest_train_size);
  settings.resolve_as("train_size", survey.layout.train_size);
  settings.resolve_as("test_size", survey.test_size);
  settings.resolve_as("holdout_size", survey.holdout_size);
  if (!survey.classes.empty()) settings.resolve_as("classes", survey.classes);
  return survey.layout;
}

}  // namespace qrace::data
