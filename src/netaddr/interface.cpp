#include "netaddr/interface.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::netaddr {
namespace {

using Predicate = std::function<bool(const Interface&)>;

template <class T>
using Table = std::map<std::string_view, T>;

template <class T>
Result<T> look_up(const Table<T>& table, std::string_view what, std::string_view name) {
  const auto found = table.find(to_lower(trim(name)));
  if (found != table.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(table.size());
  for (const auto& entry : table) {
    names.push_back(entry.first);
  }
  const std::string hint = did_you_mean(name, names);
  return invalid("unknown {} {}; {}", what, quote(name),
                 hint.empty() ? "use one of " + join(names, ", ") : hint);
}

// RFC 6890's special-purpose addresses, and those of them that no router forwards.
constexpr std::string_view special_purpose =
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 "
    "192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 "
    "64:ff9b::/96 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
constexpr std::string_view not_forwarded =
    "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 "
    "240.0.0.0/4 ::/127 ::ffff:0:0/96 2001:db8::/32 2001:10::/28 fe80::/10";

bool is_forwardable(const Interface& one) {
  return !is_within(one.network, not_forwarded);
}

bool is_private(const Interface& one) {
  return is_within(one.network, special_purpose);
}

bool is_global_unicast(const Interface& one) {
  const Network& at = one.network;
  return !at.is_unspecified() && !at.is_loopback() && !at.is_multicast() && !at.is_link_local();
}

Predicate within(std::string_view networks) {
  return [networks](const Interface& one) { return is_within(one.network, networks); };
}

Predicate flagged(std::string_view flag) {
  return [flag](const Interface& one) { return one.has_flag(flag); };
}

Result<Predicate> match_flag(std::string_view name) {
  static const Table<Predicate> flags = {
      {"up", flagged("up")},
      {"down", std::not_fn(flagged("up"))},
      {"broadcast", flagged("broadcast")},
      {"loopback", flagged("loopback")},
      {"multicast", flagged("multicast")},
      {"point-to-point", flagged("pointtopoint")},
      {"forwardable", is_forwardable},
      {"global unicast", is_global_unicast},
      {"link-local unicast", within("169.254.0.0/16 fe80::/10")},
      {"link-local multicast", within("224.0.0.0/24 ff02::/16")},
      {"interface-local multicast", within("ff01::/16")},
      {"unspecified", within("0.0.0.0 ::")},
  };
  return look_up(flags, "flag", name);
}

Result<Predicate> match_rfc(std::string_view number) {
  static const Table<Predicate> rfcs = {
      {"919", within("255.255.255.255")},
      {"1112", within("240.0.0.0/4")},
      {"1122", within("0.0.0.0/8 127.0.0.0/8")},
      {"1918", within("10.0.0.0/8 172.16.0.0/12 192.168.0.0/16")},
      {"2544", within("198.18.0.0/15")},
      {"3056", within("2002::/16")},
      {"3068", within("192.88.99.0/24")},
      {"3171", within("224.0.0.0/4")},
      {"3849", within("2001:db8::/32")},
      {"3927", within("169.254.0.0/16")},
      {"4193", within("fc00::/7")},
      {"4291", within("::/96 ::ffff:0:0/96 fe80::/10 fec0::/10 ff00::/8")},
      {"4380", within("2001::/32")},
      {"5737", within("192.0.2.0/24 198.51.100.0/24 203.0.113.0/24")},
      {"6052", within("64:ff9b::/96")},
      {"6598", within("100.64.0.0/10")},
      {"6890", is_private},
  };
  return look_up(rfcs, "RFC", number);
}

Result<Predicate> match_type(std::string_view name) {
  static const Table<Predicate> types = {{"ip", within("0.0.0.0/0 ::/0")},
                                         {"ipv4", within("0.0.0.0/0")},
                                         {"ipv6", within("::/0")},
                                         {"unix", [](const Interface&) { return false; }}};
  return look_up(types, "type", name);
}

Result<Predicate> match_network(std::string_view text) {
  const Result<Network> network = parse_network(trim(text));
  if (!network) return network.error();
  return Predicate([outer = *network](const Interface& one) { return outer.contains(one.network); });
}

Result<Predicate> match_size(std::string_view text) {
  const std::optional<int64_t> prefix = parse_integer(trim(text));
  if (!prefix) return invalid("{} is not the length of a prefix", quote(text));
  return Predicate([length = *prefix](const Interface& one) { return one.network.prefix == length; });
}

Result<Predicate> match_pattern(std::string_view name, std::string_view pattern) {
  const auto expression = std::make_shared<const RE2>(std::string(pattern), RE2::Quiet);
  if (!expression->ok())
    return invalid("{} is not a regular expression: {}", quote(pattern), expression->error());
  return Predicate([name, expression](const Interface& one) {
    return RE2::PartialMatch(*attribute(name, one), *expression);
  });
}

// An argument may list several, as in "up|forwardable". Flags must all match; of the others, one.
Result<Predicate> match_list(std::string_view list, Result<Predicate> (*match)(std::string_view), bool all) {
  std::vector<Predicate> parts;
  for (const std::string_view item : split(list, '|')) {
    Result<Predicate> part = match(item);
    if (!part) return part;
    parts.push_back(std::move(*part));
  }
  return Predicate([parts, all](const Interface& one) {
    const auto holds = [&](const Predicate& part) { return part(one); };
    return all ? std::ranges::all_of(parts, holds) : std::ranges::any_of(parts, holds);
  });
}

Result<Predicate> predicate_for(std::string_view selector, std::string_view argument) {
  using Maker = Result<Predicate> (*)(std::string_view);
  static const Table<Maker> selectors = {
      {"address", [](std::string_view text) { return match_pattern("string", text); }},
      {"name", [](std::string_view text) { return match_pattern("name", text); }},
      {"port", [](std::string_view text) { return match_pattern("port", text); }},
      {"flag", [](std::string_view text) { return match_list(text, match_flag, true); }},
      {"flags", [](std::string_view text) { return match_list(text, match_flag, true); }},
      {"network", [](std::string_view text) { return match_list(text, match_network, false); }},
      {"rfc", [](std::string_view text) { return match_list(text, match_rfc, false); }},
      {"rfcs", [](std::string_view text) { return match_list(text, match_rfc, false); }},
      {"size", [](std::string_view text) { return match_list(text, match_size, false); }},
      {"type", [](std::string_view text) { return match_list(text, match_type, false); }},
  };
  const Result<Maker> maker = look_up(selectors, "selector", selector);
  if (!maker) return maker.error();
  return (*maker)(argument);
}

Interfaces routable(Interfaces interfaces, bool wanted_private) {
  std::erase_if(interfaces, [&](const Interface& one) {
    return !one.has_flag("up") || !is_forwardable(one) || is_private(one) != wanted_private;
  });
  return *sort_by("default,type,size", std::move(interfaces));
}

std::string text_at(const Network& network, Bits address) {
  return network.at(address).address_text();
}

// IPv4 keeps a network's first and last addresses back, unless it has only two.
Bits unusable_at_each_end(const Network& network) {
  return !network.ipv6 && network.prefix < 31 ? 1 : 0;
}

std::string octets(const Network& network) {
  std::vector<std::string> numbers;
  for (int shift = network.width() - 8; shift >= 0; shift -= 8) {
    numbers.push_back(std::to_string(static_cast<unsigned char>(network.address >> shift)));
  }
  return join(numbers, " ");
}

std::string with_prefix(const Network& network) {
  if (network.prefix == network.width()) return network.address_text();
  return fmt::format("{}/{}", network.address_text(), network.prefix);
}

}  // namespace

bool Interface::has_flag(std::string_view flag) const {
  return std::ranges::find(flags, flag) != flags.end();
}

std::string describe(const Interfaces& interfaces) {
  std::vector<std::string> parts;
  for (const Interface& one : interfaces) {
    parts.push_back(one.name + " " + one.network.address_text());
  }
  return parts.empty() ? "no addresses" : join(parts, ", ");
}

Interfaces private_only(const Interfaces& interfaces) {
  return routable(interfaces, true);
}

Interfaces public_only(const Interfaces& interfaces) {
  return routable(interfaces, false);
}

Result<Interfaces> select(std::string_view selector, std::string_view argument, bool wanted,
                          Interfaces interfaces) {
  const Result<Predicate> matches = predicate_for(selector, argument);
  if (!matches) return matches.error();
  std::erase_if(interfaces, [&](const Interface& one) { return (*matches)(one) != wanted; });
  return interfaces;
}

Result<Interfaces> sort_by(std::string_view keys, Interfaces interfaces) {
  using One = const Interface&;
  using Less = bool (*)(One, One);
  static const Table<Less> orders = {
      {"address", [](One a, One b) { return a.network.address < b.network.address; }},
      {"default", [](One a, One b) { return a.default_route && !b.default_route; }},
      {"name", [](One a, One b) { return a.name < b.name; }},
      {"port", [](One, One) { return false; }},
      {"private", [](One a, One b) { return is_private(a) && !is_private(b); }},
      {"size", [](One a, One b) { return a.network.prefix < b.network.prefix; }},
      {"type", [](One a, One b) { return !a.network.ipv6 && b.network.ipv6; }},
  };
  // Stable sorts, from the last key to the first.
  std::list<Interface> sorted(interfaces.begin(), interfaces.end());
  std::vector<std::string_view> list = split(keys, ',');
  std::ranges::reverse(list);
  for (std::string_view key : list) {
    key = trim(key);
    const bool descending = key.starts_with('-');
    if (descending || key.starts_with('+')) key.remove_prefix(1);
    const Result<Less> less = look_up(orders, "sort key", key);
    if (!less) return less.error();
    sorted.sort([&](One a, One b) { return descending ? (*less)(b, a) : (*less)(a, b); });
  }
  interfaces.assign(sorted.begin(), sorted.end());
  return interfaces;
}

Result<Interfaces> unique_by(std::string_view name, const Interfaces& interfaces) {
  if (const Result<std::string> known = attribute(name, {}); !known) return known.error();
  Interfaces kept;
  for (const Interface& one : interfaces) {
    if (kept.empty() || *attribute(name, kept.back()) != *attribute(name, one)) kept.push_back(one);
  }
  return kept;
}

Result<Interfaces> apply_math(std::string_view operation, std::string_view operand, Interfaces interfaces) {
  const bool has_sign = operand.starts_with('+') || operand.starts_with('-');
  const std::optional<int64_t> number = parse_integer(operand.substr(operand.starts_with('+') ? 1 : 0));
  const bool is_offset = (operation == "address" || operation == "network") && has_sign;
  if (!number || !(is_offset || (operation == "mask" && !has_sign))) {
    return invalid(
        R"(math takes "address" or "network" with an offset such as "+1", or "mask" with a length)");
  }
  for (Interface& one : interfaces) {
    Network& network = one.network;
    const auto offset = static_cast<Bits>(*number);
    if (operation == "address") {
      network = network.at(network.address + offset);
    } else if (operation == "network") {
      network = network.at(network.first() | (offset & network.host_mask()));
    } else if (*number > network.width()) {
      return invalid("a mask of {} bits is too long for {}", *number, network.address_text());
    } else {
      const Network masked{network.address, static_cast<int>(*number), network.ipv6};
      network = {masked.first(), std::min(network.prefix, masked.prefix), network.ipv6};
    }
  }
  return interfaces;
}

Result<std::string> attribute(std::string_view name, const Interface& interface) {
  using At = const Network&;
  using Reader = std::string (*)(At);
  static const Table<Reader> readers = {
      {"address", [](At at) { return at.address_text(); }},
      {"binary", [](At at) { return fmt::format("{:0{}b}", at.address, at.width()); }},
      {"broadcast", [](At at) { return text_at(at, at.last()); }},
      {"first_usable", [](At at) { return text_at(at, at.first() + unusable_at_each_end(at)); }},
      {"hex", [](At at) { return fmt::format("{:0{}x}", at.address, at.width() / 4); }},
      {"host", [](At at) { return at.address_text(); }},
      {"last_usable", [](At at) { return text_at(at, at.last() - unusable_at_each_end(at)); }},
      {"mask_bits", [](At at) { return std::to_string(at.prefix); }},
      {"netmask", [](At at) { return text_at(at, ~at.host_mask()); }},
      {"network", [](At at) { return text_at(at, at.first()); }},
      {"octets", octets},
      {"port", [](At) { return std::string("0"); }},
      {"size", [](At at) { return fmt::format("{}", at.host_mask() + 1); }},
      {"string", with_prefix},
      {"type", [](At at) { return std::string(at.ipv6 ? "IPv6" : "IPv4"); }},
      {"uint32", [](At at) { return fmt::format("{}", at.address); }},
      {"uint128", [](At at) { return fmt::format("{}", at.address); }},
  };
  if (equal_ignoring_case(name, "name")) return interface.name;
  if (equal_ignoring_case(name, "flags")) return join(interface.flags, "|");
  const Result<Reader> reader = look_up(readers, "attribute", name);
  if (!reader) return reader.error();
  return (*reader)(interface.network);
}

}  // namespace berth::netaddr
