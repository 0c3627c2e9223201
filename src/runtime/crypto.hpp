#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace berth {

// An RSA key. The numbers are big-endian bytes.
struct KeyPair {
  std::string private_key;
  std::string modulus;
  std::string exponent;
};

// A server's cryptography. Any thread may call it. No error shows a key or a text.
class Crypto {
 public:
  virtual ~Crypto() = default;

  virtual std::string new_key() const = 0;

  // What is sealed opens only unchanged, with the same key and the same `binding`.
  virtual Result<std::string> seal(std::string_view key, std::string_view binding,
                                   std::string_view plain) const = 0;
  virtual Result<std::string> open(std::string_view key, std::string_view binding,
                                   std::string_view sealed) const = 0;

  // The same under the wrapping key, which is kept apart from the Storage. The first wrap() makes that key
  // and returns once it is durable, so these two may wait for the disk.
  virtual Result<std::string> wrap(std::string_view binding, std::string_view plain) const = 0;
  virtual Result<std::string> unwrap(std::string_view binding, std::string_view wrapped) const = 0;

  // RS256. These three are too slow for the executor's thread.
  virtual Result<KeyPair> new_key_pair() const = 0;
  virtual Result<std::string> sign(const std::string& private_key, std::string_view text) const = 0;
  virtual bool verify(const std::string& private_key, std::string_view text,
                      std::string_view signature) const = 0;
};

}  // namespace berth
