#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth::hcl {

enum class FileKind { missing, regular, directory, other };

// All that functions can reach outside the file. Each default refuses, so a plain Environment is a
// sealed one, and the server overrides random_bytes() alone. Paths arrive as the user wrote them,
// after `~` is expanded; a relative one starts at the working directory, as in Nomad.
class Environment {
 public:
  virtual ~Environment() = default;

  // Fails, without reading on, if the file has more than `max_bytes`.
  virtual Result<std::string> read_file(const std::string& path, size_t max_bytes);
  // Follows symbolic links.
  virtual Result<FileKind> file_kind(const std::string& path);
  // The names in a directory, in any order, without "." and "..".
  virtual Result<std::vector<std::string>> list_directory(const std::string& path);
  // The process's own, for abspath().
  virtual Result<std::string> working_directory();
  virtual Result<std::string> home_directory();

  // Exactly `count` bytes, fit for secrets.
  virtual Result<std::string> random_bytes(size_t count);
};

}  // namespace berth::hcl
