// Preloaded into qrace to make its disk misbehave. QRACE_FAULT chooses how:
//   sync:N    every fdatasync from the Nth on fails, as on a dying disk
//   rename:N  every rename from the Nth on fails
//   list:N    the Nth listing of a journal's folder fails
//   no-locks  the file system has no locks
#include <dlfcn.h>
#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string_view>

namespace {

std::string_view fault() {
  const char* name = std::getenv("QRACE_FAULT");
  return name ? name : "";
}

bool is_due(std::string_view prefix, std::atomic<long>& calls) {
  return fault().starts_with(prefix) && ++calls >= std::strtol(fault().data() + prefix.size(), nullptr, 10);
}

int fail(int error) {
  errno = error;
  return -1;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" int fdatasync(int descriptor) {
  static std::atomic<long> calls;
  return is_due("sync:", calls) ? fail(EIO) : real<int(int)>("fdatasync")(descriptor);
}

extern "C" int rename(const char* from, const char* to) noexcept {
  static std::atomic<long> calls;
  return is_due("rename:", calls) ? fail(EIO) : real<int(const char*, const char*)>("rename")(from, to);
}

extern "C" int openat(int folder, const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const int mode = va_arg(arguments, int);
  va_end(arguments);
  static std::atomic<long> calls;
  static std::atomic<bool> failed;
  if (std::string_view(path).ends_with(".journal") && is_due("list:", calls) && !failed.exchange(true))
    return fail(EIO);
  return real<int(int, const char*, int, ...)>("openat")(folder, path, flags, mode);
}

extern "C" int fcntl(int descriptor, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (fault() == "no-locks" && (command == F_OFD_SETLK || command == F_OFD_GETLK)) return fail(ENOSYS);
  return real<int(int, int, ...)>("fcntl")(descriptor, command, argument);
}
