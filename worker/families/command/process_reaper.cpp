#include "worker/families/command/process_reaper.hpp"

#include <unistd.h>

#include <random>
#include <tuple>

namespace qrace::command {
namespace {

// A shell is the one small program that every node has. It sees nothing that a user wrote. It searches again while it
// finds anything, since a process may start another between the search and the kill, and it kills the group of
// each, since the worker may have died before it named the command's.
constexpr const char* kScript = R"sh(
trap '' HUP INT TERM USR1 USR2
group=0
while read -r line; do group=$line; done
[ "$group" -gt 1 ] && kill -s KILL -- "-$group"
for round in 1 2 3 4 5; do
  found=$(grep -lszxF -e "$1" /proc/[0-9]*/environ)
  [ -n "$found" ] || break
  for file in $found; do
    file=${file#/proc/}
    kill -s KILL -- "-${file%/environ}" "${file%/environ}"
  done
done
)sh";

std::string fresh_mark() {
  std::random_device random;
  return fmt::format("{}-{:08x}{:08x}", getpid(), random(), random());
}

}  // namespace

ProcessReaper::ProcessReaper() : mark_(fresh_mark()), pipe_(make_pipe()) {
  const std::array<std::string, 5> words{"/bin/sh", "-c", kScript, "qrace-keeper",
                                         fmt::format("{}={}", kVariable, mark_)};
  const Environment environment{{"PATH", "/usr/bin:/bin:" + own_environment()["PATH"]}};
  process_ = spawn(words, environment, "/", {pipe_.reader.number(), -1, -1});
}

ProcessReaper::~ProcessReaper() {
  pipe_.writer = io::Descriptor();
  reap(process_);
}

void ProcessReaper::keep(pid_t group) {
  const auto line = fmt::format("{}\n", group);
  std::ignore = write(pipe_.writer.number(), line.data(), line.size());
}

}  // namespace qrace::command
