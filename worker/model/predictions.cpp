#include "worker/model/predictions.hpp"

#include <fcntl.h>
#include <fmt/compile.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "common/file.hpp"
#include "common/hdf5_archive.hpp"
#include "worker/model/out_file.hpp"

namespace qrace {
namespace {

constexpr std::string_view kFormat = "qrace predictions";
constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kPieceBytes = 1 << 20;

bool is_csv(const std::filesystem::path& file) { return boost::iequals(file.extension().string(), ".csv"); }

void softmax(std::span<double> logits) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  for (double& logit : logits) total += logit = std::exp(logit - largest);
  for (double& share : logits) share /= total;
}

/// A name that a spreadsheet would take for a formula gets an apostrophe.
std::string csv_name(std::string name) {
  if (name.find_first_of("=+-@\t\r") == 0) name.insert(0, "'");
  if (name.find_first_of(",\"\r\n") == std::string::npos) return name;
  return '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
}

void write_csv(File& out, const Predictions& predictions) {
  std::string text;
  for (const auto& name : predictions.columns()) text += csv_name(name) + ',';
  text.back() = '\n';
  const double* value = predictions.values.data();
  for (std::size_t event = 0; event < predictions.events(); ++event) {
    if (!predictions.classes.empty())
      fmt::format_to(back_inserter(text), FMT_COMPILE("{},"), predictions.labels[event]);
    for (std::size_t i = 0; i < predictions.names.size(); ++i) {
      fmt::format_to(back_inserter(text), FMT_COMPILE("{},"), *value++);
    }
    text.back() = '\n';
    if (text.size() < kPieceBytes) continue;
    out.write(text);
    text.clear();
  }
  out.write(text);
}

/// It is built in memory, as HDF5 does not survive a full disk.
void write_hdf5(File& out, const Predictions& predictions) {
  auto access = unlocked_access();
  access.setCore(kPieceBytes, false);
  const H5::H5File archive(out.path().string(), H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT, access);
  const ArchiveWriter root(archive.openGroup("/"));
  root.attribute("format", std::string(kFormat));
  root.attribute("format_version", kFormatVersion);
  if (predictions.classes.empty()) {
    root.column("targets", predictions.names);
  } else {
    root.column("classes", predictions.classes);
    root.column("labels", predictions.labels);
  }
  const std::array<hsize_t, 2> shape{predictions.events(), predictions.names.size()};
  archive
      .createDataSet(predictions.classes.empty() ? "predictions" : "probabilities", native_type<double>(),
                     H5::DataSpace(shape[1] == 1 ? 1 : 2, shape.data()))
      .write(predictions.values.data(), native_type<double>());
  archive.flush(H5F_SCOPE_LOCAL);
  std::string image(H5Fget_file_image(archive.getId(), nullptr, 0), '\0');
  H5Fget_file_image(archive.getId(), image.data(), image.size());
  out.write(image);
}

}  // namespace

std::vector<std::string> Predictions::columns() const {
  auto header = names;
  if (!classes.empty()) header.insert(header.begin(), "label");
  return header;
}

Predictions interpret(std::vector<double> outputs, std::vector<std::string> names, const DataSpec& spec) {
  const auto bad = std::ranges::find_if(outputs, [](double value) { return !std::isfinite(value); });
  if (bad != outputs.end()) {
    throw InputError(
        "the model overflows on event {}, whose inputs are far beyond those that it was trained on; check "
        "their units",
        (bad - outputs.begin()) / names.size());
  }
  if (!classifies(spec.loss)) return {std::move(names), std::move(outputs)};

  Predictions predictions{.classes = spec.classes};
  for (const auto label : spec.classes) predictions.names.push_back(fmt::format("probability({})", label));
  if (spec.loss == Loss::logistic) {
    for (const double logit : outputs) predictions.values.insert(predictions.values.end(), {0, logit});
  } else {
    predictions.values = std::move(outputs);
  }
  for (std::size_t event = 0; event < predictions.events(); ++event) {
    const auto row = std::span(predictions.values).subspan(event * spec.classes.size(), spec.classes.size());
    predictions.labels.push_back(spec.classes[std::ranges::max_element(row) - row.begin()]);
    softmax(row);
  }
  return predictions;
}

void check_predictions_file(const std::filesystem::path& file) { check_out_file(file, is_csv(file) ? "" : kFormat); }

void write_predictions(const std::filesystem::path& file, const Predictions& predictions) {
  write_whole(file, [&](const std::filesystem::path& draft) {
    File out(draft, O_WRONLY | O_CREAT | O_TRUNC);
    is_csv(file) ? write_csv(out, predictions) : write_hdf5(out, predictions);
    out.sync();
  });
}

}  // namespace qrace
