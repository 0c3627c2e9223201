#pragma once

#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include <unistd.h>

#include "base/text.hpp"

// For the adapters that call the operating system.
namespace berth {

// Owns a file descriptor. A negative number stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor replaced(std::exchange(fd_, other.release()));
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// "no such file or directory". It makes no virtual call, because UBSan needs a free descriptor to
// check one, and this must work when there is none.
inline std::string errno_text(int code = errno) {
  return to_lower(std::strerror(code));
}

}  // namespace berth
