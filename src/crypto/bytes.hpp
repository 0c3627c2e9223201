#pragma once

#include <string>
#include <string_view>

// Strings as OpenSSL takes them.
namespace berth::crypto {

inline const unsigned char* bytes_in(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* bytes_out(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

inline int length_of(std::string_view text) {
  return static_cast<int>(text.size());
}

}  // namespace berth::crypto
