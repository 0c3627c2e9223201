#include "base/base64.hpp"

#include <cstdint>

namespace berth {
namespace {

constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string base64_encode(std::string_view bytes) {
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  uint32_t pending = 0;
  int bits = 0;
  for (const char byte : bytes) {
    pending = (pending << 8) | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) {
      text += alphabet[(pending >> (bits - 6)) & 63];
    }
  }
  if (bits > 0) text += alphabet[(pending << (6 - bits)) & 63];
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string bytes;
  uint32_t pending = 0;
  int bits = 0;
  size_t symbols = 0;
  size_t padding = 0;
  for (const char symbol : text) {
    if (symbol == '\n' || symbol == '\r') continue;
    ++symbols;
    if (symbol == '=') {
      ++padding;
      continue;
    }
    const size_t value = alphabet.find(symbol);
    if (value == std::string_view::npos || padding > 0) return std::nullopt;
    pending = (pending << 6) | static_cast<uint32_t>(value);
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(pending >> bits);
    }
  }
  if (symbols % 4 != 0 || padding > 2) return std::nullopt;
  return bytes;
}

}  // namespace berth
