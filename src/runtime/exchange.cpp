#include "runtime/exchange.hpp"

#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace berth {
namespace {

int status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid:
      return 400;
    case ErrorKind::forbidden:
      return 403;
    case ErrorKind::not_found:
      return 404;
    case ErrorKind::conflict:
      return 409;
    case ErrorKind::too_large:
      return 413;
    case ErrorKind::unavailable:
      return 503;
    case ErrorKind::internal:
      break;
  }
  return 500;
}

}  // namespace

Response error_response(const Error& error) {
  return {status_of(error.kind), {{"Content-Type", "text/plain; charset=utf-8"}}, error.message};
}

Response json_response(std::string json) {
  return {200, {{"Content-Type", "application/json"}}, std::move(json)};
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.' || c == '~') {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

Result<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at];
      continue;
    }
    const std::string_view hex = text.substr(at + 1, 2);
    const char* const end = hex.data() + hex.size();
    unsigned char byte = 0;
    if (hex.size() != 2 || std::from_chars(hex.data(), end, byte, 16).ptr != end) {
      return invalid("{} has a % that two hexadecimal digits do not follow", quote(text));
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

}  // namespace berth
