#pragma once

#include <string>

#include "base/result.hpp"

// A file that holds one key, as a line of base64.
namespace berth::crypto {

Result<std::string> read_key_file(const std::string& path);

// Writes `key` unless something is at `path`. Returns the key that is there, once it would survive a power
// cut.
Result<std::string> ensure_key_file(const std::string& path, const std::string& key);

}  // namespace berth::crypto
