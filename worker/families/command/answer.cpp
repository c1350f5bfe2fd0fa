#include "worker/families/command/answer.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <csignal>
#include <cstring>

#include "common/base/settings.hpp"

namespace qrace::command {
namespace {

/// From Slurm, mpirun, a terminal, or the kernel when memory runs out.
constexpr std::array kJobSignals{SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGKILL};
/// A shell script exits with this plus the signal that killed its command.
constexpr int kShellSignalBase = 128;

std::optional<double> parse_number(const std::string& text) {
  char* stop = nullptr;
  const double number = std::strtod(text.c_str(), &stop);
  return !text.empty() && stop == text.c_str() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<double> number_in(const Json& value) {
  if (value.is_null()) return NAN;
  if (value.is_string()) return parse_number(value.get<std::string>());
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

protocol::Outcome outcome_of(double loss) {
  return std::isfinite(loss) ? protocol::Outcome{.loss = loss}
                             : protocol::Outcome{.ending = protocol::Ending::diverged};
}

/// Python's json module writes NaN and Infinity, which JSON lacks.
Json parse_python_json(std::string text) {
  if (auto value = Json::parse(text, nullptr, false); !value.is_discarded()) return value;
  for (const char* word : {"-Infinity", "Infinity", "NaN"}) boost::replace_all(text, word, "null");
  return Json::parse(text, nullptr, false);
}

}  // namespace

std::optional<Answer> parse_answer(std::string_view line) {
  if (!line.starts_with('{')) {
    const auto loss = parse_number(std::string(line));
    return loss ? std::optional(Answer{.outcome = outcome_of(*loss)}) : std::nullopt;
  }
  const auto object = parse_python_json(std::string(line));
  if (!object.is_object()) return {};
  Answer answer;
  if (object.contains("id") && object["id"].is_number_integer()) answer.id = object["id"].get<std::int64_t>();
  if (object.contains("error") && object["error"].is_string()) {
    answer.outcome = {.ending = protocol::Ending::failed, .note = object["error"].get<std::string>()};
    return answer;
  }
  if (!object.contains("loss")) return {};
  const auto loss = number_in(object["loss"]);
  answer.outcome = loss ? outcome_of(*loss)
                        : protocol::Outcome{.ending = protocol::Ending::failed, .note = R"(its "loss" is no number)"};
  if (object.contains("curve") && object["curve"].is_array()) {
    for (const auto& point : object["curve"]) answer.outcome.curve.push_back(number_in(point).value_or(NAN));
  }
  return answer;
}

protocol::Outcome failure(int status, std::string_view last_line) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - kShellSignalBase;
  if (std::ranges::find(kJobSignals, signal) != kJobSignals.end()) {
    throw MachineError("the command was stopped by signal {} ({}){}", signal, strsignal(signal),
                       signal == SIGKILL ? ", as happens when memory runs out" : "");
  }
  protocol::Outcome outcome{.ending = protocol::Ending::failed};
  if (WIFSIGNALED(status)) {
    outcome.note = fmt::format("the command died of signal {} ({})", signal, strsignal(signal));
  } else if (WEXITSTATUS(status) != 0) {
    outcome.note = fmt::format("the command exited with status {}", WEXITSTATUS(status));
  } else if (last_line.empty()) {
    outcome.note = "the command ended without printing a loss";
  } else {
    outcome.note =
        fmt::format("the command's last line must be the loss alone, and is {}", json_text(last_line.substr(0, 200)));
  }
  return outcome;
}

}  // namespace qrace::command
