#include "scheduler/report/progress.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <utility>

#include "common/base/duration.hpp"
#include "common/base/text.hpp"
#include "common/platform/launcher.hpp"
#include "scheduler/log/log.hpp"
#include "scheduler/report/phrases.hpp"

namespace qrace {
namespace {

constexpr double kRedrawSeconds = 0.2;
constexpr double kShortestLinePause = 5;
constexpr double kLongestLinePause = 300;
/// The bar takes what a terminal has beyond the longest usual line, within limits.
constexpr int kTextWidth = 80;
constexpr int kNarrowestBar = 8;
constexpr int kWidestBar = 30;

std::optional<std::size_t> width_of(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return {};
  return size.ws_col > 0 ? size.ws_col : 80;
}

/// mpirun gives a rank a pipe for standard error, so its own is the one to ask.
std::optional<std::size_t> terminal_width() {
  if (!platform::launched_by_mpirun()) return width_of(STDERR_FILENO);
  const auto path = fmt::format("/proc/{}/fd/2", getppid());
  std::error_code hidden;
  if (!std::filesystem::is_character_file(path, hidden)) return {};
  const int descriptor = open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return {};
  const auto width = width_of(descriptor);
  close(descriptor);
  return width;
}

/// Most candidates leave early and the last few cost the most, so the bar is logarithmic.
std::string bar(const Summary& summary, std::size_t candidates, std::size_t width) {
  const double left = std::log1p(summary.survivors) / std::log1p(candidates);
  const auto filled = is_final(summary.status) ? width : static_cast<std::size_t>((1 - left) * width);
  return fmt::format("[{:#<{}}{:.<{}}]", "", filled, "", width - filled);
}

}  // namespace

std::string progress_line(const Summary& summary, std::size_t candidates, const study::Guarantee& guarantee) {
  const bool over = is_final(summary.status);
  auto line = over ? fmt::format("{} settled", counted(candidates, "candidate"))
                   : fmt::format("{} of {} still racing", with_commas(summary.survivors), with_commas(candidates));
  if (!over && summary.parked > 0) line += fmt::format(" ({} parked)", with_commas(summary.parked));
  if (std::isfinite(summary.loss_bound) && summary.status != Status::none_qualifies) {
    line += fmt::format(", bound {}", format_score(guarantee, summary.loss_bound, Rounding::up));
    const double gap = (summary.loss_bound - summary.floor) / std::abs(summary.floor - guarantee.ideal);
    if (!over && std::isfinite(gap) && gap > 0) line += fmt::format(", gap {:.1f}%", 100 * gap);
  }
  return fmt::format("{}, {}", line, counted(summary.runs, "training"));
}

Progress::Progress(std::size_t candidates, const study::Guarantee& guarantee)
    : candidates_(candidates), guarantee_(guarantee), terminal_width_(terminal_width()) {
  if (terminal_width_) fmt::print(stderr, "\n");
  next_ = terminal_width_ ? 0 : kShortestLinePause;
}

void Progress::show(const Summary& summary) {
  const double now = watch_.seconds();
  if (now < next_) return;
  next_ = now + (terminal_width_ ? kRedrawSeconds : std::clamp(now / 2, kShortestLinePause, kLongestLinePause));
  print(summary);
}

void Progress::show_last(const Summary& summary) {
  if (std::exchange(next_, kInfinity) == kInfinity) return;
  print(summary);
  fmt::print(stderr, "\n");
}

void Progress::print(const Summary& summary) {
  const auto line =
      fmt::format("{}, {}", progress_line(summary, candidates_, guarantee_), format_duration(watch_.seconds()));
  if (!terminal_width_) {
    fmt::print(stderr, "{}\n", line);
    return;
  }
  // Launchers forward whole lines only, so each redraw goes up a line and ends in a newline.
  const auto width = *terminal_width_ - 1;
  const auto full =
      bar(summary, candidates_, std::clamp(static_cast<int>(width) - kTextWidth, kNarrowestBar, kWidestBar)) + " " +
      line;
  fmt::print(stderr, "\x1b[A\r{}\x1b[K\n", full.substr(0, width));
}

}  // namespace qrace
