#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::shim {

// Owns a file descriptor. A negative one stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor replaced(std::exchange(fd_, std::exchange(other.fd_, -1)));
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// These leave the reason for a failure in errno.

Descriptor open_directory(const std::string& path);
// Refuses a symbolic link.
Descriptor open_subdirectory(const Descriptor& parent, const std::string& name);

// A path that leads to the open file itself, for calls that take no descriptor.
std::string path_of(const Descriptor& file);

// Without "." and "..".
std::vector<std::string> list_directory(const Descriptor& directory);

// Up to the end, or to the first error.
std::string read_all(const Descriptor& file);
std::string read_file(const std::string& path);

// Returns how much was written.
size_t write_all(const Descriptor& file, std::string_view bytes);
// For the kernel's files in /proc and /sys: creates nothing.
bool write_setting(const std::string& path, std::string_view value);

}  // namespace berth::shim
