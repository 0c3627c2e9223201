#include "net/address.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace berth::net {
namespace {

bool is_host_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view(".-_:%").find(c) != std::string_view::npos;
}

}  // namespace

Result<HostPort> parse_host_port(std::string_view text, std::optional<uint16_t> default_port) {
  std::string_view host = text;
  std::string_view rest;
  if (text.starts_with('[')) {
    const size_t close = text.find(']');
    if (close == std::string_view::npos) return invalid("address {} lacks its closing ]", quote(text));
    host = text.substr(1, close - 1);
    rest = text.substr(close + 1);
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    rest = text.substr(host.size());
  }

  if (host.empty() || !std::ranges::all_of(host, is_host_character)) {
    return invalid("address {} does not begin with a host name or an IP address", quote(text));
  }
  if (rest.empty()) {
    if (!default_port) return invalid("address {} has no port", quote(text));
    return HostPort{std::string(host), *default_port};
  }
  const std::optional<int64_t> port = rest.starts_with(':') ? parse_integer(rest.substr(1)) : std::nullopt;
  if (!port || *port < 1 || *port > UINT16_MAX) {
    return invalid("the port in address {} must be a number from 1 to {}", quote(text), UINT16_MAX);
  }
  return HostPort{std::string(host), static_cast<uint16_t>(*port)};
}

std::string to_string(const HostPort& address) {
  if (address.host.find(':') != std::string::npos) return fmt::format("[{}]:{}", address.host, address.port);
  return fmt::format("{}:{}", address.host, address.port);
}

}  // namespace berth::net
