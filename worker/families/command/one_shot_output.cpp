#include "worker/families/command/one_shot_output.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace qrace::command {
namespace {

constexpr std::array<std::string_view, 14> kRDevices{"null device", "pdf", "png",        "jpeg",      "tiff",
                                                     "bmp",         "svg", "postscript", "cairo_pdf", "cairo_ps",
                                                     "X11cairo",    "X11", "agg_png",    "devSVG"};

}  // namespace

void OneShotOutput::add(std::string_view line) {
  line_before_ = std::exchange(last_line_, line);
  auto object = find_object(line);
  if (!object || !is_answer(*object)) return;
  if (!line.starts_with('{')) {
    embedded_ = std::move(object);
    return;
  }
  answers_differ_ |= answer_ && answer_ != object;
  answer_ = std::move(object);
  embedded_.reset();
}

bool OneShotOutput::ends_with_r_device() const {
  return std::ranges::find(kRDevices, line_before_) != kRDevices.end() &&
         last_line_.find_first_not_of("0123456789") == std::string::npos;
}

std::optional<double> OneShotOutput::last_number() const {
  return ends_with_r_device() ? std::nullopt : parse_number(last_line_);
}

std::optional<protocol::Outcome> OneShotOutput::outcome(const AnswerReader& reader) const {
  const auto number = last_number();
  if (number && answers_differ_) return {};
  // After a log of epochs in JSON, the answer may still share its line. After one answer, the later one is a log's.
  if (embedded_ && !number && (!answer_ || answers_differ_)) return reader.from_object(*embedded_);
  if (answer_) return reader.from_object(*answer_);
  return number ? std::optional(reader.from_number(*number)) : std::nullopt;
}

std::string OneShotOutput::complaint(const AnswerReader& reader) const {
  std::string what = fmt::format("its last line, {}, is not a number alone", reader.quote(last_line_));
  if (last_line_.empty()) what = "it printed nothing";
  if (ends_with_r_device())
    what = fmt::format("its output ends with \"{} {}\", from R's dev.off()", line_before_, last_line_);
  if (last_number()) {
    return fmt::format(R"(the command printed several lines of JSON with a "loss", and then the number {}. Give the )"
                       R"(answer as the last of those lines, {{"loss": 0.25}}, or print them to standard error)",
                       reader.quote(last_line_));
  }
  return fmt::format(
      "the command exited with 0, but {}. Print the loss as a line of JSON, which is found whatever follows it:\n"
      R"(  Python: print(json.dumps({{"loss": float(loss)}})), with loss.item() for a tensor)"
      "\n"
      R"(  R:      cat(sprintf('{{"loss": %.17g}}\n', loss)))",
      what);
}

}  // namespace qrace::command
