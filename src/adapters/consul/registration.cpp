#include "consul/registration.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.hpp"
#include "net/address.hpp"

namespace berth::consul {
namespace {

constexpr const char* owner_id_key = "berth-owner";
constexpr const char* owner_agent_key = "berth-agent";
constexpr const char* tags_digest_key = "berth-tags";

constexpr Version first_with_tls_server_name{1, 10};
constexpr Version first_with_failures_before_warning{1, 11};

// How late a script's result may be, so that a restart of the agent does not fail the check.
constexpr Duration script_slack = 30s;

void aim(CheckDefinition& check, const client::OfferedCheck& offered, std::string_view type) {
  const ServiceCheck& spec = offered.spec;
  const std::string place = to_string(net::HostPort{offered.address, static_cast<uint16_t>(offered.port)});
  if (type == "tcp") {
    check.tcp = place;
    return;
  }
  check.tls_server_name = spec.tls_server_name;
  check.tls_skip_verify = spec.tls_skip_verify;
  if (type == "grpc") {
    check.grpc = spec.grpc_service.empty() ? place : place + "/" + spec.grpc_service;
    check.grpc_use_tls = spec.grpc_use_tls;
    return;
  }
  check.http = fmt::format("{}://{}{}{}", spec.protocol.empty() ? "http" : to_lower(spec.protocol), place,
                           spec.path.starts_with('/') ? "" : "/", spec.path);
  check.method = spec.method;
  check.header = spec.header;
  check.body = spec.body;
}

CheckDefinition definition_of(const client::OfferedCheck& offered) {
  const ServiceCheck& spec = offered.spec;
  CheckDefinition check{.name = spec.name, .notes = spec.notes, .status = spec.initial_status};
  const std::string type = to_lower(spec.type);
  if (type == "script") {
    constexpr Duration longest = Duration::max() / 4;
    check.ttl =
        format_duration(std::min(spec.interval, longest) + std::min(spec.timeout, longest) + script_slack);
    return check;
  }
  check.interval = format_duration(spec.interval);
  check.timeout = format_duration(spec.timeout);
  check.success_before_passing = spec.success_before_passing;
  check.failures_before_warning = spec.failures_before_warning;
  check.failures_before_critical = spec.failures_before_critical;
  aim(check, offered, type);
  return check;
}

// The first run comes within one interval, and a threshold holds its result back.
Duration time_to_run(const ServiceCheck& check) {
  const int runs = std::max({1, check.success_before_passing, check.failures_before_critical});
  const Duration longest = Duration::max() / 2 / runs;
  return (std::min(check.interval, longest) + std::min(check.timeout, longest)) * runs;
}

void fit_to(Version version, CheckDefinition& check, std::vector<std::string>& left_out) {
  const auto needs = [&]<class Field>(Field& field, const char* name, Version first) {
    if (version >= first || std::exchange(field, {}) == Field{}) return;
    left_out.push_back(fmt::format("{} needs Consul {}.{}", name, first.major, first.minor));
  };
  needs(check.tls_server_name, "tls_server_name", first_with_tls_server_name);
  needs(check.failures_before_warning, "failures_before_warning", first_with_failures_before_warning);
}

ServiceDetails details_of(const client::OfferedService& service, const Owner& owner) {
  const ServiceWeights weights = service.weights.value_or(ServiceWeights());
  ServiceDetails details{.kind = service.kind,
                         .tags = service.tags,
                         .address = service.address,
                         .port = service.port,
                         .meta = service.meta,
                         .weights = {std::max(weights.passing, 1), std::max(weights.warning, 1)},
                         .enable_tag_override = service.enable_tag_override};
  for (const auto& [tag, text] : service.tagged_addresses) {
    const Result<net::HostPort> place = net::parse_host_port(text, static_cast<uint16_t>(service.port));
    details.tagged_addresses[tag] =
        place ? TaggedAddress{place->host, place->port} : TaggedAddress{text, service.port};
  }
  details.meta.try_emplace("external-source", "nomad");  // Consul's interface and many routers look for it.
  details.meta[owner_id_key] = owner.id;
  details.meta[owner_agent_key] = owner.agent;
  // Others may change the tags, so only this can tell when the job has.
  if (service.enable_tag_override) details.meta[tags_digest_key] = digest(join(service.tags, "\n"));
  return details;
}

// An ID goes into the path of a URL, where Consul's router would tidy a slash away.
std::string plain(std::string_view text) {
  std::string safe(text);
  const auto is_odd = [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '-' && c != '_' && c != '.';
  };
  std::ranges::replace_if(safe, is_odd, '-');
  return safe == text ? safe : safe + "-" + digest(text);
}

}  // namespace

std::string id_stem(std::string_view prefix, std::string_view offer_key) {
  return fmt::format("{}{}-", prefix, plain(offer_key));
}

std::string registration_id(std::string_view stem, std::string_view offered_id) {
  const std::string nomad_stem = replace_all(stem, "_berth-", "_nomad-");
  if (offered_id.starts_with(nomad_stem)) offered_id.remove_prefix(nomad_stem.size());
  return std::string(stem) + plain(offered_id);
}

Registration registration_of(const client::OfferedService& service, std::string_view stem, const Owner& owner,
                             Version version) {
  Registration registration{registration_id(stem, service.id), service.name, details_of(service, owner)};
  for (const client::OfferedCheck& offered : service.checks) {
    CheckDefinition check = definition_of(offered);
    fit_to(version, check, registration.left_out);
    const std::string identity = registration.id + offered.id + to_json(check, JsonStyle::stored);
    check.check_id = std::string(check_id_prefix) + digest(identity);
    registration.times_to_run[check.check_id] = time_to_run(offered.spec);
    registration.checks.emplace(offered.id, std::move(check));
  }
  return registration;
}

bool is_owned_by(const ServiceDetails& service, const Owner& owner) {
  const auto is_marked = [&](const char* key, const std::string& mark) {
    const auto found = service.meta.find(key);
    return found != service.meta.end() && found->second == mark;
  };
  return is_marked(owner_id_key, owner.id) || is_marked(owner_agent_key, owner.agent);
}

std::string request_body(const Registration& registration) {
  JsonWriter out(JsonStyle::stored);
  out.begin_object();
  write_json_member(out, "ID", registration.id);
  write_json_member(out, "Name", registration.name);
  write_json_fields(out, registration.details);
  out.key("Checks");
  out.begin_array();
  for (const auto& [offered_id, check] : registration.checks) {
    write_json(out, check);
  }
  out.end_array();
  out.end_object();
  return out.take();
}

// FNV-1a.
std::string digest(std::string_view text) {
  uint64_t hash = 14695981039346656037U;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 1099511628211U;
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace berth::consul
