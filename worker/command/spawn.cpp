#include "worker/command/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/split.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "common/file.hpp"

namespace qrace {
namespace {

/// posix_spawnp would search our own PATH.
std::filesystem::path find_program(const std::string& name, const Environment& environment,
                                   const std::filesystem::path& directory) {
  if (name.find('/') != std::string::npos) return directory / name;
  std::vector<std::string> folders;
  const auto path = environment.contains("PATH") ? environment.at("PATH") : "/usr/bin:/bin";
  std::error_code ignored;
  for (const auto& folder : boost::split(folders, path, [](char letter) { return letter == ':'; })) {
    auto program = directory / folder / name;
    if (access(program.c_str(), X_OK) == 0 && is_regular_file(program, ignored)) return program;
  }
  const auto cure = is_regular_file(directory / name, ignored) ? fmt::format("write \"./{}\"", name)
                    : name.find(' ') != std::string::npos ? "no shell runs it, so give each word as an item of the list"
                                                          : "install it, or give its full path";
  throw InputError(R"(cannot start "{}", the study's "command": it is not on PATH; {})", name, cure);
}

[[noreturn]] void reject(const std::string& name, const std::filesystem::path& program, int error) {
  const auto message = fmt::format(R"(cannot start "{}", the study's "command": {})", name, std::strerror(error));
  if (is_machine_fault(error)) throw MachineError("{}", message);
  std::error_code ignored;
  const char* cure = "its path is relative to the study file";
  if (error == EACCES) cure = "make it executable, or name its interpreter first";
  if (error == ENOEXEC) cure = "give it a #! line, or name its interpreter first";
  if (error == ENOENT && exists(program, ignored))
    cure = "check the interpreter in its #! line, and for CRLF line ends";
  if (error == E2BIG) cure = "shorten it";
  throw InputError("{}; {}", message, cure);
}

std::vector<char*> as_pointers(std::span<const std::string> texts) {
  std::vector<char*> pointers;
  for (const auto& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw MachineError("cannot make a pipe: {}", std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

pid_t spawn(std::span<const std::string> words, const Environment& environment, const std::filesystem::path& directory,
            std::array<int, 3> streams) {
  if (std::error_code ignored; !is_directory(directory, ignored)) {
    throw MachineError("the study's folder, {}, is gone", directory.string());
  }
  const auto program = find_program(words[0], environment, directory);
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(fmt::format("{}={}", name, value));
  const auto word_pointers = as_pointers(words);
  const auto variable_pointers = as_pointers(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    streams[stream] < 0 ? posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0)
                        : posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error =
      posix_spawn(&child, program.c_str(), &actions, &attributes, word_pointers.data(), variable_pointers.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) reject(words[0], program, error);
  return child;
}

bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace qrace
