#include "scheduler/cli/options.hpp"

#include <charconv>

#include "common/base/duration.hpp"

namespace qrace {
namespace {

constexpr std::uint64_t kMostTrainers = 4096;
constexpr std::uint64_t kLargestCohort = 4096;
constexpr double kLeastWorkerTimeout = 0.5;

}  // namespace

std::optional<std::uint64_t> count_option(const po::variables_map& options, const std::string& name) {
  if (!options.contains(name)) return {};
  const std::string_view text = options[name].as<std::string>();
  std::uint64_t count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count == 0) {
    throw InputError("--{} is \"{}\"; it must be a whole number of at least 1, in digits alone", name, text);
  }
  return count;
}

std::optional<double> duration_option(const po::variables_map& options, const std::string& name) {
  if (!options.contains(name)) return {};
  const auto& text = options[name].as<std::string>();
  if (const auto seconds = parse_duration(text)) return seconds;
  throw InputError("--{} is \"{}\"; write a duration as {}", name, text, kDurationForms);
}

void describe_worker_options(po::options_description& options) {
  auto add = options.add_options();
  add("device", text_value("NAME")->default_value("auto"),
      "auto, cpu or cuda; torch-cpu and torch-cuda are the slow reference");
  add("trainers", text_value("N"), "trainers on each worker (default: one a core; 31 for a GPU; one for a command)");
  add("cohort", text_value("N"), "the most runs that a trainer takes at once (default: 32 on a GPU, else 1)");
  add("worker-timeout", text_value("TIME")->default_value("60s"),
      "give a worker's runs to others after this much silence");
}

WorkerOptions read_worker_options(const po::variables_map& options, const std::filesystem::path& log_file) {
  Settings device({{"--device", options["device"].as<std::string>()}}, "the options");
  const auto trainers = count_option(options, "trainers").value_or(0);
  if (trainers > kMostTrainers) throw InputError("--trainers is {}; the most is {}", trainers, kMostTrainers);
  const auto cohort_size = count_option(options, "cohort").value_or(0);
  if (cohort_size > kLargestCohort) throw InputError("--cohort is {}; the most is {}", cohort_size, kLargestCohort);
  const auto worker_timeout = duration_option(options, "worker-timeout").value();
  if (worker_timeout < kLeastWorkerTimeout)
    throw InputError("--worker-timeout must be {}s or more", kLeastWorkerTimeout);
  return {device.choice("--device", protocol::kDeviceNames, protocol::Device::automatic),
          static_cast<std::uint32_t>(trainers), static_cast<std::uint32_t>(cohort_size), worker_timeout,
          log_file.string() + ".outputs"};
}

}  // namespace qrace
