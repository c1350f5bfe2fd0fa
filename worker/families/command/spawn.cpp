#include "worker/families/command/spawn.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/split.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "common/io/file.hpp"

namespace qrace::command {
namespace {

/// execvp would search our own PATH.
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
  if (io::is_machine_fault(error)) throw MachineError("{}", message);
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

/// MPI and its launcher leave some open that a child would inherit.
std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  return numbers;
}

/// All that a new process needs, since it may not allocate.
struct SpawnArguments {
  const char* program;
  char* const* words;
  char* const* variables;
  const char* directory;
  std::array<int, 3> streams;
  std::span<const int> to_close;
};

/// Turns the child of a vfork into the program. It returns only if that fails, with `errno` set.
void become(const SpawnArguments& takeoff) {
  const struct sigaction by_default{};
  for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, &by_default, nullptr);
  if (setsid() < 0 || chdir(takeoff.directory) != 0) return;
  for (int stream = 0; stream < 3; ++stream) {
    const int given = takeoff.streams[stream] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : takeoff.streams[stream];
    if (dup2(given, stream) < 0 || fcntl(stream, F_SETFD, 0) != 0) return;
  }
  for (const int number : takeoff.to_close) {
    if (number > STDERR_FILENO) close(number);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execve(takeoff.program, takeoff.words, takeoff.variables);
}

/// Does what posix_spawn would, which can change directory and close descriptors only from glibc 2.34 on: RHEL 8 has
/// 2.28. Returns the child, or minus the `errno` of its failure.
pid_t take_off(const SpawnArguments& takeoff) {
  // The child shares our memory until it is the program, so none of our handlers may run in it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  volatile int error = 0;
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    become(takeoff);
    error = errno;
    _exit(1);
  }
  if (child < 0) error = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child > 0 && error != 0) reap(child);
  return error == 0 ? child : -error;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw MachineError("cannot make a pipe: {}", std::strerror(errno));
  return {io::Descriptor(ends[0]), io::Descriptor(ends[1])};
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

  const pid_t child = take_off({program.c_str(), word_pointers.data(), variable_pointers.data(), directory.c_str(),
                                streams, open_descriptors()});
  if (child < 0) reject(words[0], program, -child);
  return child;
}

bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

bool has_succeeded(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_code == CLD_EXITED &&
         info.si_status == 0;
}

int reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace qrace::command
