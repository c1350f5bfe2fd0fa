#include "worker/models/predictions.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "common/base/text.hpp"
#include "common/io/hdf5_archive.hpp"
#include "common/io/output_check.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::models {
namespace {

constexpr std::string_view kFormat = "qrace predictions";
constexpr std::uint32_t kPredictionsVersion = 1;

bool is_csv(const std::filesystem::path& file) { return boost::iequals(file.extension().string(), ".csv"); }

void write_csv(io::OutputFile& out, const Predictions& predictions) {
  std::string line;
  const auto end_line = [&] {
    line.back() = '\n';
    out.write(line);
    line.clear();
  };
  for (const auto& name : predictions.columns()) line += csv_text(name) + ',';
  end_line();
  const double* value = predictions.values.data();
  for (std::size_t event = 0; event < predictions.events(); ++event) {
    if (!predictions.classes.empty()) {
      fmt::format_to(back_inserter(line), FMT_COMPILE("{},"), predictions.labels[event]);
    }
    for (std::size_t i = 0; i < predictions.names.size(); ++i) {
      fmt::format_to(back_inserter(line), FMT_COMPILE("{},"), *value++);
    }
    end_line();
  }
}

void write_hdf5(io::OutputFile& out, const Predictions& predictions) {
  io::write_archive(out, [&](const io::ArchiveWriter& root) {
    root.attribute("format", std::string(kFormat));
    root.attribute("format_version", kPredictionsVersion);
    root.column("files", predictions.files);
    root.column("file_events", predictions.file_events);
    if (predictions.classes.empty()) {
      root.column("targets", predictions.names);
    } else {
      root.column("classes", predictions.classes);
      root.column("labels", predictions.labels);
    }
    root.table(predictions.classes.empty() ? "predictions" : "probabilities", predictions.values,
               predictions.names.size());
  });
}

}  // namespace

std::vector<std::string> Predictions::columns() const {
  auto header = names;
  if (!classes.empty()) header.insert(header.begin(), "label");
  return header;
}

void Predictions::append(const std::filesystem::path& file, Predictions more) {
  const auto count = more.events();
  if (files.empty()) {
    *this = std::move(more);
  } else {
    values.insert(values.end(), more.values.begin(), more.values.end());
    labels.insert(labels.end(), more.labels.begin(), more.labels.end());
  }
  files.push_back(file.string());
  file_events.push_back(count);
}

Predictions interpret(std::vector<double> outputs, std::vector<std::string> names, const data::DataSpec& spec) {
  const auto bad = std::ranges::find_if(outputs, [](double value) { return !std::isfinite(value); });
  if (bad != outputs.end()) {
    throw InputError(
        "the model overflows on event {}, whose inputs are far beyond those that it was trained on; check "
        "their units",
        (bad - outputs.begin()) / names.size());
  }
  if (!data::classifies(spec.loss)) return {std::move(names), std::move(outputs)};

  Predictions predictions{.classes = spec.classes};
  for (const auto label : spec.classes) predictions.names.push_back(fmt::format("probability({})", label));
  if (spec.loss == data::Loss::logistic) {
    for (const double logit : outputs) predictions.values.insert(predictions.values.end(), {0, logit});
  } else {
    predictions.values = std::move(outputs);
  }
  for (std::size_t event = 0; event < predictions.events(); ++event) {
    const auto row = std::span(predictions.values).subspan(event * spec.classes.size(), spec.classes.size());
    predictions.labels.push_back(spec.classes[std::ranges::max_element(row) - row.begin()]);
    nn::softmax(row);
  }
  return predictions;
}

void check_predictions_file(const std::filesystem::path& file) {
  io::check_output(file, "out", is_csv(file) ? io::OutputKind{"table", ".csv"} : io::OutputKind{kFormat});
}

void write_predictions(const std::filesystem::path& file, const Predictions& predictions) {
  io::OutputFile out(file);
  is_csv(file) ? write_csv(out, predictions) : write_hdf5(out, predictions);
  out.commit();
}

}  // namespace qrace::models
