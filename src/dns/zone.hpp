#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "base/random.hpp"
#include "dns/message.hpp"
#include "model/service_registration.hpp"

// What the names under Berth's domain mean, and their records. All pure.
//
//   [TAG.]NAME.service[.NAMESPACE.ns].DOMAIN      a service
//   _NAME._TAG.service[.NAMESPACE.ns].DOMAIN      the same; _tcp and _udp stand for any tag
//   HEX.addr.DOMAIN                               an address, as the target of an SRV record
namespace berth::dns {

struct Zone {
  Name domain;  // In lower case.
  uint32_t ttl = 0;
};

// Leaves room for the longest name that is put in front of the domain.
Result<Name> parse_domain(std::string_view text);

// In lower case.
struct ServiceName {
  std::string namespace_;
  std::string name;
  std::optional<std::string> tag;
  bool operator==(const ServiceName&) const = default;
};

// The reply, or else the service whose instances it depends on.
std::variant<Reply, ServiceName> interpret(const Zone& zone, const Query& query);

// `instances` are all of the service's. Those that are healthy are given, in a random order.
Reply answer(const Zone& zone, const Question& question, const ServiceName& service, Registrations instances,
             Random& random);

}  // namespace berth::dns
