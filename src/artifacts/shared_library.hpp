#pragma once

#include <string>

#include <dlfcn.h>

#include "base/result.hpp"

namespace berth::artifacts {

// Loaded when first needed, so that no other command pays for it at its start. It is never unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) problem_ = dlerror();
  }

  template <class Function>
  Function* find(const char* name) {
    void* const address = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (address == nullptr && problem_.empty()) problem_ = dlerror();
    return reinterpret_cast<Function*>(address);
  }

  // Whether it and all that was sought in it were found.
  Status status() const {
    return problem_.empty() ? Status() : failure("this node lacks a library: {}", problem_);
  }

 private:
  void* handle_;
  std::string problem_;
};

}  // namespace berth::artifacts

// In a struct derived from SharedLibrary: a member that points to the function PREFIX_NAME.
#define BERTH_LIBRARY_FUNCTION(prefix, name) \
  decltype(&prefix##_##name) name = find<decltype(prefix##_##name)>(#prefix "_" #name)
