#pragma once

#include <string>
#include <vector>

#include "worker/engines/cuda/card.hpp"

namespace qrace::cuda {

/// NVRTC, which needs no GPU. Any thread may use it.
class Compiler {
 public:
  /// Loads a version whose output the card's driver takes. Throws an InputError, with the cure, if there is none or if
  /// the card cannot run the kernel.
  explicit Compiler(const Card& card);

  /// "NVRTC 12.9"
  const std::string& version() const { return version_; }

  /// The machine code of a Program's source, from the cache on disk if it is there. Throws Error.
  std::string cubin(const std::string& source) const;

  struct Output {
    std::string cubin;
    std::string log;  ///< With the registers and the spills.
  };
  Output compile(const std::string& source) const;

 private:
  struct Calls {
    int (*version)(int* major, int* minor);
    int (*count_targets)(int* count);
    int (*list_targets)(int* capabilities);
    int (*create)(Handle* program, const char* source, const char* name, int headers, const char* const* texts,
                  const char* const* names);
    int (*destroy)(Handle* program);
    int (*compile)(Handle program, int count, const char* const* options);
    int (*log_size)(Handle program, std::size_t* size);
    int (*log)(Handle program, char* log);
    int (*cubin_size)(Handle program, std::size_t* size);
    int (*cubin)(Handle program, char* cubin);
  };

  bool load(int major, int capability);

  Calls calls_{};
  std::string version_;
  std::vector<std::string> options_;
};

}  // namespace qrace::cuda
