#include "dns/zone.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "model/namespace.hpp"
#include "netaddr/network.hpp"

namespace berth::dns {
namespace {

using Labels = std::span<const std::string>;

constexpr size_t longest_domain = 200;
// No message has room for more.
constexpr size_t most_instances = 4096;

Name in_lower_case(Name name) {
  std::ranges::transform(name, name.begin(), to_lower);
  return name;
}

// Takes `label` off the right end, if it is there.
bool take_last(Labels& labels, std::string_view label) {
  if (labels.empty() || labels.back() != label) return false;
  labels = labels.first(labels.size() - 1);
  return true;
}

// Without answers, the name exists but has no records of that type.
Reply reply_with(const Zone& zone, std::vector<Record> answers = {}) {
  if (answers.empty()) return {.authority = {authority_record(zone.domain, zone.ttl)}};
  return {.answers = std::move(answers)};
}

Reply no_such_name(const Zone& zone) {
  return {.code = Code::no_such_name, .authority = {authority_record(zone.domain, zone.ttl)}};
}

bool asks_for(const Question& question, Type type) {
  return question.type == type || question.type == Type::any;
}

// 4 or 16 bytes. Nothing for a host's name.
std::optional<std::string> address_bytes(std::string_view text) {
  const Result<netaddr::Network> parsed = netaddr::parse_network(text);
  if (!parsed) return std::nullopt;
  std::string bytes;
  for (int shift = parsed->width() - 8; shift >= 0; shift -= 8) {
    bytes += static_cast<char>(parsed->address >> shift);
  }
  return bytes;
}

Name name_of_address(const Zone& zone, std::string_view bytes) {
  Name name = {"", "addr"};
  for (const char byte : bytes) {
    name.front() += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  }
  name.insert(name.end(), zone.domain.begin(), zone.domain.end());
  return name;
}

Reply answer_address(const Zone& zone, const Question& question, Labels labels) {
  if (labels.empty()) return reply_with(zone);
  const std::string& hex = labels.front();
  const bool is_hex = hex.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (labels.size() > 1 || !is_hex || (hex.size() != 8 && hex.size() != 32)) return no_such_name(zone);
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    uint8_t byte = 0;
    std::from_chars(hex.data() + at, hex.data() + at + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  const Record record = address_record(question.name, zone.ttl, std::move(bytes));
  return asks_for(question, record.type) ? reply_with(zone, {record}) : reply_with(zone);
}

// `labels` stand before "service". A name that only has others below it exists too, or a resolver that
// asks for one label at a time would stop there.
std::variant<Reply, ServiceName> interpret_service(const Zone& zone, Labels labels, std::string namespace_) {
  if (labels.empty()) return reply_with(zone);
  ServiceName service{std::move(namespace_), labels.back()};
  if (labels.back().starts_with('_')) {
    if (labels.size() == 1) return reply_with(zone);
    if (labels.size() > 2 || !labels.front().starts_with('_')) return no_such_name(zone);
    service.name = labels.front().substr(1);
    if (labels.back() != "_tcp" && labels.back() != "_udp") service.tag = labels.back().substr(1);
  } else if (labels.size() > 1) {
    service.tag = join(labels.first(labels.size() - 1), ".");
  }
  if (!is_plain_label(service.name) || !is_plain_label(service.namespace_)) return no_such_name(zone);
  return service;
}

bool has_tag(const ServiceRegistration& instance, std::string_view wanted) {
  return std::ranges::any_of(instance.tags,
                             [&](const std::string& tag) { return equal_ignoring_case(tag, wanted); });
}

// With the tag "v1.2", the name for the tag "2" has another below it.
bool has_tag_below(const ServiceRegistration& instance, const std::string& wanted) {
  return std::ranges::any_of(instance.tags,
                             [&](const std::string& tag) { return to_lower(tag).ends_with("." + wanted); });
}

void shuffle_and_trim(Registrations& instances, Random& random) {
  const size_t kept = std::min(instances.size(), most_instances);
  for (size_t at = 0; at < kept; ++at) {
    instances[at].swap(instances[at + random.below(instances.size() - at)]);
  }
  instances.resize(kept);
}

Reply answer_with_addresses(const Zone& zone, const Question& question, const Registrations& instances) {
  std::vector<Record> records;
  std::set<std::string> seen;
  for (const Ref<ServiceRegistration>& instance : instances) {
    const std::optional<std::string> bytes = address_bytes(instance->address);
    if (!bytes || !seen.insert(*bytes).second) continue;
    Record record = address_record(question.name, zone.ttl, *bytes);
    if (asks_for(question, record.type)) records.push_back(std::move(record));
  }
  if (!seen.empty()) return reply_with(zone, std::move(records));
  // An alias can stand beside no other, so it is given only if there is no address at all.
  for (const Ref<ServiceRegistration>& instance : instances) {
    if (const Result<Name> host = parse_name(instance->address)) {
      return reply_with(zone, {alias_record(question.name, zone.ttl, *host)});
    }
  }
  return reply_with(zone);
}

Reply answer_with_ports(const Zone& zone, const Question& question, const Registrations& instances) {
  Reply reply;
  std::set<Name> targets;
  std::set<std::pair<Name, int>> endpoints;
  for (const Ref<ServiceRegistration>& instance : instances) {
    const std::optional<std::string> bytes = address_bytes(instance->address);
    const Result<Name> target = bytes ? name_of_address(zone, *bytes) : parse_name(instance->address);
    if (instance->port == 0 || !target || !endpoints.emplace(*target, instance->port).second) continue;
    reply.answers.push_back(
        service_record(question.name, zone.ttl, static_cast<uint16_t>(instance->port), *target));
    if (bytes && targets.insert(*target).second) {
      reply.additional.push_back(address_record(*target, zone.ttl, *bytes));
    }
  }
  return reply.answers.empty() ? reply_with(zone) : reply;
}

}  // namespace

Result<Name> parse_domain(std::string_view text) {
  if (text.size() > longest_domain) return invalid("a domain is limited to {} characters", longest_domain);
  return parse_name(to_lower(text));
}

std::variant<Reply, ServiceName> interpret(const Zone& zone, const Query& query) {
  if (query.fault || !query.question) return Reply{query.fault.value_or(Code::format_error)};
  const Question& question = *query.question;
  const Name name = in_lower_case(question.name);
  Labels labels = name;
  const bool is_ours = std::all_of(zone.domain.rbegin(), zone.domain.rend(),
                                   [&](const std::string& label) { return take_last(labels, label); });
  const bool is_transfer = question.type == Type::axfr || question.type == Type::ixfr;
  if (!is_ours || is_transfer || (question.class_ != internet_class && question.class_ != any_class)) {
    return Reply{Code::refused};
  }

  if (labels.empty() && asks_for(question, Type::soa))
    return reply_with(zone, {authority_record(zone.domain, zone.ttl)});
  if (take_last(labels, "addr")) return answer_address(zone, question, labels);
  std::string namespace_(default_namespace);
  if (take_last(labels, "ns") && !labels.empty()) {
    namespace_ = labels.back();
    labels = labels.first(labels.size() - 1);
  }
  if (labels.empty()) return reply_with(zone);
  if (!take_last(labels, "service")) return no_such_name(zone);
  return interpret_service(zone, labels, std::move(namespace_));
}

Reply answer(const Zone& zone, const Question& question, const ServiceName& service, Registrations instances,
             Random& random) {
  const auto is_meant = [&](const Ref<ServiceRegistration>& instance) {
    return !service.tag || has_tag(*instance, *service.tag);
  };
  const bool exists = std::ranges::any_of(instances, [&](const Ref<ServiceRegistration>& instance) {
    return is_meant(instance) || has_tag_below(*instance, service.tag.value_or(""));
  });
  if (!exists) return no_such_name(zone);

  std::erase_if(instances, [&](const Ref<ServiceRegistration>& instance) {
    return !instance->healthy || !is_meant(instance);
  });
  shuffle_and_trim(instances, random);
  if (question.type == Type::srv) return answer_with_ports(zone, question, instances);
  if (!asks_for(question, Type::a) && !asks_for(question, Type::aaaa)) return reply_with(zone);
  return answer_with_addresses(zone, question, instances);
}

}  // namespace berth::dns
