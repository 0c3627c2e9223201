#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/function.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

using Address = unsigned __int128;

Address low_bits(int count) {
  return count >= 128 ? ~Address{0} : (Address{1} << count) - 1;
}

struct Network {
  Address first = 0;
  int length = 0;
  int bits = 0;  // 32 or 128.

  Address host_mask() const { return low_bits(bits - length); }
  int family() const { return bits == 32 ? AF_INET : AF_INET6; }
};

Network network_argument(const Call& call) {
  const std::string text = call.text(0);
  const size_t slash = text.find('/');
  const std::string address = text.substr(0, slash);
  const std::string digits = slash == std::string::npos ? "" : text.substr(slash + 1);
  Network network{.bits = address.find(':') == std::string::npos ? 32 : 128};
  const int64_t length = std::ranges::all_of(digits, is_digit) ? parse_integer(digits).value_or(-1) : -1;
  std::array<unsigned char, 16> bytes{};
  if (length < 0 || length > network.bits || address.find('\0') != std::string::npos ||
      inet_pton(network.family(), address.c_str(), bytes.data()) != 1) {
    throw CallError{fmt::format("{} is not a network like 10.0.0.0/16", quote(text)), 0};
  }
  network.length = static_cast<int>(length);
  for (const unsigned char byte : std::span(bytes).first(static_cast<size_t>(network.bits / 8))) {
    network.first = network.first << 8 | byte;
  }
  network.first &= ~network.host_mask();
  return network;
}

// RFC 5952. inet_ntop would write some IPv6 addresses with dots.
std::string format_ipv6(Address address) {
  std::vector<std::string> groups;
  size_t best_end = 0;
  size_t best_run = 1;
  size_t run = 0;
  for (int shift = 112; shift >= 0; shift -= 16) {
    groups.push_back(fmt::format("{:x}", static_cast<uint16_t>(address >> shift)));
    run = groups.back() == "0" ? run + 1 : 0;
    if (run > best_run) {
      best_run = run;
      best_end = groups.size();
    }
  }
  if (best_end == 0) return join(groups, ":");
  return join(std::span(groups).first(best_end - best_run), ":") +
         "::" + join(std::span(groups).subspan(best_end), ":");
}

std::string format_address(Address address, int bits) {
  if (bits == 128) return format_ipv6(address);
  const auto byte = [&](int shift) { return static_cast<unsigned>(address >> shift) & 0xffU; };
  return fmt::format("{}.{}.{}.{}", byte(24), byte(16), byte(8), byte(0));
}

std::string format_network(const Network& network) {
  return fmt::format("{}/{}", format_address(network.first, network.bits), network.length);
}

Network narrowed(const Call& call, size_t index, Network network, int fewest_bits) {
  const int64_t extra = call.integer(index, fewest_bits, 128);
  if (network.length + extra > network.bits) {
    throw CallError{fmt::format("a /{} network has no room for {} more bits", network.length, extra), index};
  }
  network.length += static_cast<int>(extra);
  return network;
}

Value host(Call& call) {
  const Network network = network_argument(call);
  const int64_t number = call.integer(1);
  // A negative number counts back from the last address, which is -1.
  const auto distance = static_cast<Address>(number < 0 ? -(number + 1) : number);
  if (distance > network.host_mask())
    throw CallError{fmt::format("a /{} network has no host {}", network.length, number), 1};
  return Value::string(
      format_address(network.first + (number < 0 ? network.host_mask() - distance : distance), network.bits));
}

Value netmask(Call& call) {
  const Network network = network_argument(call);
  return Value::string(format_address(~network.host_mask(), network.bits));
}

Value subnet(Call& call) {
  const Network network = network_argument(call);
  Network part = narrowed(call, 1, network, 0);
  const int64_t number = call.integer(2, 0, INT64_MAX);
  const int extra = part.length - network.length;
  if (static_cast<Address>(number) > low_bits(extra)) {
    throw CallError{fmt::format("{} cannot number a subnet {}", count_of(extra, "bit"), number), 2};
  }
  part.first += static_cast<Address>(number) * (part.host_mask() + 1);
  return Value::string(format_network(part));
}

Value subnets(Call& call) {
  const Network network = network_argument(call);
  std::vector<std::string> parts;
  Address last_used = 0;
  for (size_t index = 1; index < call.size(); ++index) {
    Network part = narrowed(call, index, network, 1);
    if (!parts.empty()) {
      const Address before = last_used | part.host_mask();
      if (before == (network.first | network.host_mask()))
        throw CallError{"no room is left for this subnet", index};
      part.first = before + 1;
    }
    last_used = part.first | part.host_mask();
    parts.push_back(format_network(part));
  }
  return list_of_strings(parts);
}

constexpr std::array network_table{
    Function{"cidrhost", 2, 2, host},
    Function{"cidrnetmask", 1, 1, netmask},
    Function{"cidrsubnet", 3, 3, subnet},
    Function{"cidrsubnets", 1, many, subnets},
};

}  // namespace

std::span<const Function> network_functions() {
  return network_table;
}

}  // namespace berth::hcl
