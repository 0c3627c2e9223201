#include "netaddr/network.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

#include "base/text.hpp"

namespace berth::netaddr {

bool Network::contains(const Network& other) const {
  return ipv6 == other.ipv6 && first() <= other.address && other.address <= last();
}

bool Network::is_loopback() const {
  return is_within(*this, "127.0.0.0/8 ::1");
}

bool Network::is_link_local() const {
  return is_within(*this, "169.254.0.0/16 fe80::/10");
}

bool Network::is_multicast() const {
  return is_within(*this, "224.0.0.0/4 ff00::/8");
}

std::string Network::address_text() const {
  std::array<unsigned char, 16> bytes{};
  for (int i = 0; i < width() / 8; ++i) {
    bytes[i] = static_cast<unsigned char>(address >> (width() - 8 * (i + 1)));
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(ipv6 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
  return text.data();
}

Result<Network> parse_network(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string address(text.substr(0, slash));
  Network network{.ipv6 = address.find(':') != std::string::npos};
  std::array<unsigned char, 16> bytes{};
  const std::optional<int64_t> prefix =
      slash == std::string_view::npos ? network.width() : parse_integer(text.substr(slash + 1));
  if (inet_pton(network.ipv6 ? AF_INET6 : AF_INET, address.c_str(), bytes.data()) != 1 || !prefix ||
      *prefix < 0 || *prefix > network.width()) {
    return invalid(R"({} is not an IP address or a network such as "10.0.0.0/8")", quote(text));
  }
  network.prefix = static_cast<int>(*prefix);
  for (int i = 0; i < network.width() / 8; ++i) {
    network.address = (network.address << 8) | bytes[i];
  }
  return network;
}

bool is_within(const Network& address, std::string_view networks) {
  return std::ranges::any_of(split(networks, ' '),
                             [&](std::string_view text) { return parse_network(text)->contains(address); });
}

}  // namespace berth::netaddr
