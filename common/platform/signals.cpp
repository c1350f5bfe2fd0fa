#include "common/platform/signals.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

namespace qrace::platform {
namespace {

constexpr std::array<std::pair<int, std::string_view>, 5> kStopSignals{
    {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}, {SIGHUP, "SIGHUP"}, {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}}};

std::atomic<int> received{0};
static_assert(decltype(received)::is_always_lock_free);

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

void catch_stop_signals() {
  for (const auto& [signal, name] : kStopSignals) {
    if (signal == SIGHUP && is_ignored(signal)) continue;  // Under nohup.
    handle(signal, [](int caught) { received = caught; });
  }
  // A write past a file-size limit then fails like one to a full disk. A child would inherit SIG_IGN.
  handle(SIGXFSZ, [](int) {});
}

std::optional<std::string_view> stop_signal() {
  for (const auto& [signal, name] : kStopSignals) {
    if (signal == received) return name;
  }
  return {};
}

}  // namespace qrace::platform
