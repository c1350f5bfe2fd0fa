#pragma once

#include <dlfcn.h>

namespace qrace::cuda {

/// A shared library that the machine may lack. It stays loaded for good.
class Library {
 public:
  explicit Library(const char* file) : handle_(dlopen(file, RTLD_NOW)), is_whole_(handle_ != nullptr) {}

  template <class Function>
  void bind(Function*& function, const char* name) {
    function = is_whole_ ? reinterpret_cast<Function*>(dlsym(handle_, name)) : nullptr;
    is_whole_ = function != nullptr;
  }

  /// Whether it was found, with every function that was asked for.
  bool is_whole() const { return is_whole_; }

 private:
  void* handle_;
  bool is_whole_;
};

}  // namespace qrace::cuda
