// Prints what qrace makes of a study file and its data, as JSON.
//   study_probe STUDY             the settings, candidates, layout and fingerprint
//   study_probe STUDY values      also every value
//   study_probe STUDY inputs FILE the inputs of FILE under the study's [data]
#include <ctime>
#include <fstream>

#include "common/platform/private_memory.hpp"
#include "common/study/study.hpp"
#include "worker/data/load.hpp"
#include "worker/families/registry.hpp"

namespace qrace {
namespace {

template <class T>
Json list(std::span<const T> values) {
  return std::vector(values.begin(), values.end());
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// getrusage would count the peak of the process that started this one.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return 1024 * kilobytes;
}

Json describe_data(const study::Study& study, bool with_values) {
  platform::PrivateMemory memory;
  const double bytes_before = peak_bytes();
  const double start = cpu_seconds();
  const auto loaded =
      data::load_data(data::read_data_spec(study.settings["data"]), study.file.parent_path(), study.seed, memory);
  const auto& data = loaded.dataset;
  const auto& layout = data.layout;
  Json result{{"load_seconds", cpu_seconds() - start},
              {"load_bytes", peak_bytes() - bytes_before},
              {"bytes", loaded.bytes},
              {"fingerprint", loaded.fingerprint},
              {"shape", {layout.shape.height, layout.shape.width, layout.shape.channels}},
              {"outputs", layout.outputs},
              {"train_size", layout.train_size}};
  if (!with_values) return result;
  result.update({{"cells", list(data.cells)},
                 {"scalars", list(data.scalars)},
                 {"targets", list(data.targets)},
                 {"weights", list(data.event_weights)},
                 {"pool", list(data.pool)},
                 {"test", list(data.test)},
                 {"holdout", list(data.holdout)}});
  return result;
}

Json probe(const std::vector<std::string>& arguments) {
  const double start = cpu_seconds();
  const auto study = study::read_study(arguments.at(0), families::candidate_reader);
  if (arguments.size() == 3) {
    const auto inputs = data::load_inputs(data::read_data_spec(study.settings["data"]), arguments[2]);
    return {{"cells", inputs.cells}, {"scalars", inputs.scalars}};
  }
  Json result{{"read_seconds", cpu_seconds() - start}, {"settings", study.settings}};
  if (!study.settings["data"].is_null()) result.update(describe_data(study, arguments.size() == 2));
  for (const auto& candidate : study.candidates)
    result["candidates"][candidate.name] = Json::parse(candidate.parameters);
  return result;
}

}  // namespace
}  // namespace qrace

int main(int argc, char** argv) {
  try {
    fmt::print("{}\n", qrace::probe({argv + 1, argv + argc}).dump());
  } catch (const qrace::InputError& error) {
    fmt::print(stderr, "{}\n", error.what());
    return qrace::exit_bad_input;
  }
}
