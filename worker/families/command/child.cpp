#include "worker/families/command/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <csignal>

namespace qrace::command {
namespace {

constexpr int kPollMilliseconds = 10;
constexpr std::size_t kPipeBytes = 1 << 16;
constexpr std::size_t kLongestLine = 1 << 22;
/// Far more than a note takes, so that no secret which is cut in two here reaches one.
constexpr std::size_t kErrorBytesKept = 1 << 16;
/// A filter such as `tee` passes output on after the command has ended. A process left in the background holds the pipe
/// open too, and only its silence tells it from a filter.
constexpr double kLongestSilence = 10;
constexpr double kLongestSilenceOnceHeld = 1;
constexpr double kLongestOutput = 300;
constexpr double kSecondsToDrain = 0.1;
constexpr double kSecondsToLeave = 1;

void never_block(const io::Descriptor& descriptor) { fcntl(descriptor.number(), F_SETFL, O_NONBLOCK); }

/// What is waiting in a pipe, which is closed at its end.
std::string_view read_some(io::Descriptor& pipe, std::span<char> buffer) {
  if (!pipe) return {};
  const auto count = read(pipe.number(), buffer.data(), buffer.size());
  if (count > 0) return {buffer.data(), static_cast<std::size_t>(count)};
  if (count == 0 || (errno != EAGAIN && errno != EINTR)) pipe = io::Descriptor();
  return {};
}

}  // namespace

Child::Child(Environment environment, std::filesystem::path directory)
    : environment_(std::move(environment)), directory_(std::move(directory)), buffer_(kPipeBytes) {}

void Child::stop() {
  if (input_.writer) {
    input_.writer = io::Descriptor();
    for (const Stopwatch watch; is_running() && watch.seconds() < kSecondsToLeave;) poll([](std::string_view) {});
  }
  if (is_running()) finish();
}

void Child::start(std::span<const std::string> words, bool takes_input) {
  if (!reaper_ || !reaper_->is_alive()) environment_[ProcessReaper::kVariable] = reaper_.emplace().mark();
  input_ = takes_input ? make_pipe() : Pipe();
  auto output = make_pipe();
  auto errors = make_pipe();
  process_ =
      spawn(words, environment_, directory_, {input_.reader.number(), output.writer.number(), errors.writer.number()});
  reaper_->keep(process_);

  output_ = std::move(output.reader);
  errors_ = std::move(errors.reader);
  for (const auto* end : {&input_.writer, &output_, &errors_}) {
    if (*end) never_block(*end);
  }
  unsent_.clear();
  line_.clear();
  error_text_.clear();
  since_end_.reset();
  backoff_.reset();
}

void Child::send(std::string_view text) {
  unsent_ += text;
  write_input();
}

std::optional<int> Child::poll(const OnLine& on_line) {
  if (output_ || errors_) {
    std::array<pollfd, 3> ends{{{output_.number(), POLLIN, 0},
                                {errors_.number(), POLLIN, 0},
                                {unsent_.empty() ? -1 : input_.writer.number(), POLLOUT, 0}}};
    ::poll(ends.data(), ends.size(), kPollMilliseconds);
    write_input();
    read_errors();
    read_output(on_line);
  } else {
    backoff_.sleep(kPollMilliseconds * 1e-3);
  }
  if (!has_ended(process_)) return {};
  if (!since_end_) since_output_ = since_end_.emplace();
  if (awaits_output()) return {};
  output_was_held_ = static_cast<bool>(output_);
  read_errors();
  read_output(on_line);
  end_line(on_line);
  return finish();
}

bool Child::awaits_output() const {
  const double waited = since_end_->seconds();
  if (!output_ || input_.reader || !has_succeeded(process_)) return (output_ || errors_) && waited < kSecondsToDrain;
  return waited < kLongestOutput &&
         since_output_.seconds() < (output_was_held_ ? kLongestSilenceOnceHeld : kLongestSilence);
}

void Child::write_input() {
  if (unsent_.empty() || !input_.writer) return;
  unsent_.erase(0, std::max<ssize_t>(0, write(input_.writer.number(), unsent_.data(), unsent_.size())));
}

void Child::read_output(const OnLine& on_line) {
  const auto text = read_some(output_, buffer_);
  if (!text.empty()) since_output_ = {};
  for (const char letter : text) {
    if (letter == '\n' || letter == '\r') {  // A progress bar ends its lines with \r.
      end_line(on_line);
    } else if (line_.size() < kLongestLine) {
      line_ += letter;
    }
  }
}

void Child::end_line(const OnLine& on_line) {
  const auto line = boost::trim_copy(std::exchange(line_, {}));
  if (!line.empty()) on_line(line);
}

void Child::read_errors() {
  error_text_ += read_some(errors_, buffer_);
  if (error_text_.size() > kErrorBytesKept) error_text_.erase(0, error_text_.size() - kErrorBytesKept);
}

std::string Child::take_errors() {
  read_errors();
  return std::exchange(error_text_, {});
}

int Child::finish() {
  ::kill(-process_, SIGKILL);
  reaper_->keep(0);
  input_ = Pipe();
  return reap(std::exchange(process_, 0));
}

void Child::kill() {
  if (is_running()) finish();
  reaper_.reset();
}

}  // namespace qrace::command
