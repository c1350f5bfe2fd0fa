#include "worker/families/command/session_activity.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace qrace::command {
namespace {

/// In /proc/PID/stat, the fields between the name in brackets and the user and system times.
constexpr int kFieldsBeforeTimes = 11;

std::uint64_t ticks_of(const std::filesystem::path& process) {
  std::string line;
  std::getline(std::ifstream(process / "stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int i = 0; i < kFieldsBeforeTimes; ++i) fields >> line;
  std::uint64_t user = 0;
  std::uint64_t system = 0;
  fields >> user >> system;
  return user + system;
}

/// The file that the main thread waits to read; empty if it does something else.
std::filesystem::path file_being_read(const std::filesystem::path& process) {
  long call = -1;
  int descriptor = -1;
  std::ifstream(process / "syscall") >> call >> std::hex >> descriptor;
  std::error_code ignored;
  return call == SYS_read ? read_symlink(process / "fd" / std::to_string(descriptor), ignored) : "";
}

}  // namespace

SessionActivity session_activity(pid_t session, int input) {
  std::error_code ignored;
  const auto pipe = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", input), ignored);
  SessionActivity activity;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto name = entry.path().filename().string();
    if (name.find_first_not_of("0123456789") != std::string::npos || getsid(std::stoi(name)) != session) continue;
    activity.ticks += ticks_of(entry.path());
    activity.reads_input |= !pipe.empty() && file_being_read(entry.path()) == pipe;
  }
  return activity;
}

}  // namespace qrace::command
