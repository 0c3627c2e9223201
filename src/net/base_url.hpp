#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "net/address.hpp"

namespace berth::net {

// Where an HTTP client sends its requests.
struct BaseUrl {
  HostPort server;
  std::string socket_path;  // Instead of `server`, for unix://.
  std::string prefix;       // Goes before each target. No final slash.
  std::string credentials;  // "user:password", decoded.
  bool secure = false;      // https://
  bool operator==(const BaseUrl&) const = default;
};

Result<BaseUrl> parse_base_url(std::string_view text);

// What follows "http://".
Result<BaseUrl> parse_http_location(std::string_view text, uint16_t default_port = 80);

// For messages, so without the credentials.
std::string to_string(const BaseUrl& url);

}  // namespace berth::net
