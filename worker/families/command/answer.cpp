#include "worker/families/command/answer.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <csignal>
#include <cstring>

namespace qrace::command {
namespace {

constexpr std::array kJobSignals{SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGKILL};
/// A shell script exits with this plus the signal that killed its command.
constexpr int kShellSignalBase = 128;
constexpr std::size_t kErrorBytesInNote = 2000;
constexpr int kDeepestObject = 64;
constexpr std::array<std::string_view, 3> kPythonNumbers{"-Infinity", "Infinity", "NaN"};
constexpr std::array<std::string_view, 4> kOwnKeys{"id", "loss", "curve", "error"};

std::optional<double> number_in(const Json& value) {
  if (value.is_null()) return NAN;
  if (value.is_string()) return parse_number(value.get<std::string>());
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

/// Takes the text from the opening brace of `rest` to the one that closes it, and quotes Python's numbers.
std::string take_braces(std::string_view& rest) {
  std::string text;
  bool in_string = false;
  int depth = 0;
  do {
    const auto word = std::ranges::find_if(kPythonNumbers, [&](auto number) { return rest.starts_with(number); });
    if (!in_string && word != kPythonNumbers.end()) {
      text += fmt::format("\"{}\"", *word);
      rest.remove_prefix(word->size());
      continue;
    }
    const auto piece = rest.substr(0, in_string && rest[0] == '\\' ? 2 : 1);
    if (piece == "\"") in_string = !in_string;
    if (!in_string) depth += (piece == "{" || piece == "[") - (piece == "}" || piece == "]");
    text += piece;
    rest.remove_prefix(piece.size());
  } while (!rest.empty() && depth > 0 && depth < kDeepestObject);
  return text;
}

bool has_error(const Json& object) { return object.contains("error") && !object["error"].is_null(); }

int signal_of(int status) { return WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - kShellSignalBase; }

}  // namespace

std::optional<double> parse_number(const std::string& text) {
  char* stop = nullptr;
  const double number = std::strtod(text.c_str(), &stop);
  return !text.empty() && stop == text.c_str() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<Json> find_object(std::string_view line) {
  for (auto brace = line.find('{'); brace != std::string_view::npos; brace = line.find('{')) {
    line.remove_prefix(brace);
    if (auto object = Json::parse(take_braces(line), nullptr, false); object.is_object()) return object;
  }
  return {};
}

bool is_answer(const Json& object) {
  return object.contains("loss") || (has_error(object) && !object["error"].is_number());
}

protocol::Outcome AnswerReader::from_number(double loss) const {
  if (loss == (maximize_ ? kInfinity : -kInfinity)) {
    throw InputError(
        R"(the "command" gave {}, which would beat every number, and no bound can be set on it; cap it at a )"
        "finite value, or print nan for a training that failed",
        loss);
  }
  return std::isfinite(loss) ? protocol::Outcome{.loss = loss}
                             : protocol::Outcome{.ending = protocol::Ending::diverged};
}

protocol::Outcome AnswerReader::from_object(const Json& answer) const {
  // Beside a loss, an "error" that is a number is a metric, and one that is false or empty is none.
  const Json error = answer.value("error", Json());
  const bool says_why = error.is_string()       ? !error.get<std::string>().empty()
                        : error.is_structured() ? !error.empty()
                                                : error == true;
  if (says_why && answer.value("fatal", Json()) == true) {
    throw InputError("{}", redactor_.clean(error.is_string() ? error.get<std::string>() : json_text(error)));
  }
  if (says_why || !answer.contains("loss")) {
    return {.ending = protocol::Ending::failed,
            .note = redactor_.clean(error.is_string() ? error.get<std::string>() : json_text(error))};
  }
  const auto loss = number_in(answer["loss"]);
  if (!loss) {
    throw InputError(R"(the "command" gave the "loss" {}; it must be one number, such as float(loss) or loss.item())",
                     quote(answer["loss"].is_string() ? answer["loss"].get<std::string>() : json_text(answer["loss"])));
  }
  auto outcome = from_number(*loss);
  if (answer.contains("curve") && answer["curve"].is_array()) {
    for (const auto& point : answer["curve"]) outcome.curve.push_back(number_in(point).value_or(NAN));
  }
  if (error.is_number()) outcome.metrics.push_back({"error", error.get<double>()});
  add_metrics(answer, "", outcome);
  return outcome;
}

void AnswerReader::add_metrics(const Json& object, const std::string& prefix, protocol::Outcome& outcome) const {
  for (const auto& [key, value] : object.items()) {
    if (prefix.empty() && std::ranges::find(kOwnKeys, key) != kOwnKeys.end()) continue;
    const bool is_python_number =
        value.is_string() && std::ranges::find(kPythonNumbers, value.get<std::string>()) != kPythonNumbers.end();
    if (value.is_object()) {
      add_metrics(value, prefix + key + ".", outcome);
    } else if (value.is_number() || is_python_number) {
      outcome.metrics.push_back({redactor_.clean(prefix + key), number_in(value).value()});
    }
  }
}

protocol::Outcome AnswerReader::with_errors(protocol::Outcome outcome, std::string_view errors) const {
  if (outcome.ending == protocol::Ending::trained) return outcome;
  const auto text = boost::trim_copy(redactor_.clean(errors));
  auto begin = text.size() - std::min(text.size(), kErrorBytesInNote);
  while (begin < text.size() && (text[begin] & 0xc0) == 0x80) ++begin;
  if (!text.empty()) outcome.note += (outcome.note.empty() ? "" : "\n") + text.substr(begin);
  return outcome;
}

protocol::Outcome failure(int status) {
  protocol::Outcome outcome{.ending = protocol::Ending::failed};
  if (const int signal = signal_of(status); WIFSIGNALED(status) || died_of_job_signal(status)) {
    outcome.note = fmt::format("the command died of signal {} ({}){}", signal, strsignal(signal),
                               signal == SIGKILL ? ", as happens when memory runs out" : "");
  } else if (WEXITSTATUS(status) != 0) {
    outcome.note = fmt::format("the command exited with status {}", WEXITSTATUS(status));
  } else {
    outcome.note = "the command ended without printing a loss";
  }
  return outcome;
}

bool died_of_job_signal(int status) { return std::ranges::find(kJobSignals, signal_of(status)) != kJobSignals.end(); }

}  // namespace qrace::command
