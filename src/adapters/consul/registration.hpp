#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "client/offered_service.hpp"
#include "consul/fingerprint.hpp"

// A service and its checks in the words of Consul's API. All of it is pure.
namespace berth::consul {

// Whose a registration is. Either mark will do, so that neither an emptied data directory nor a new
// address leaves strays behind.
struct Owner {
  std::string id;
  std::string agent;  // NAME@ADDRESS
};

// Not Nomad's prefix, since a Nomad that shares the Consul agent removes whatever it finds under that.
inline constexpr std::string_view task_id_prefix = "_berth-task-";
inline constexpr std::string_view agent_id_prefix = "_berth-agent-";
inline constexpr std::string_view check_id_prefix = "_berth-check-";

struct CheckDefinition {
  std::string check_id;  // Follows from all the rest, since Consul does not give a definition back.
  std::string name;
  std::string notes;
  std::string status;
  std::string interval;
  std::string timeout;
  std::string ttl;
  std::string http;
  std::string method;
  Map<StringList> header;
  std::string body;
  std::string tcp;
  std::string grpc;
  bool grpc_use_tls = false;
  std::string tls_server_name;
  bool tls_skip_verify = false;
  int success_before_passing = 0;
  int failures_before_warning = 0;
  int failures_before_critical = 0;
  bool operator==(const CheckDefinition&) const = default;
};
BOOST_DESCRIBE_STRUCT(CheckDefinition, (),
                      (check_id, name, notes, status, interval, timeout, ttl, http, method, header, body, tcp,
                       grpc, grpc_use_tls, tls_server_name, tls_skip_verify, success_before_passing,
                       failures_before_warning, failures_before_critical))

struct TaggedAddress {
  std::string address;
  int port = 0;
  bool operator==(const TaggedAddress&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaggedAddress, (), (address, port))

// What Consul both takes and lists of a service, beside its ID and name.
struct ServiceDetails {
  std::string kind;
  StringList tags;
  std::string address;
  int port = 0;
  Map<TaggedAddress> tagged_addresses;
  StringMap meta;
  ServiceWeights weights;
  bool enable_tag_override = false;
  bool operator==(const ServiceDetails&) const = default;
};
BOOST_DESCRIBE_STRUCT(ServiceDetails, (),
                      (kind, tags, address, port, tagged_addresses, meta, weights, enable_tag_override))

struct Registration {
  std::string id;
  std::string name;
  ServiceDetails details;
  std::map<std::string, CheckDefinition> checks;  // By the ID under which they were offered.
  std::vector<std::string> left_out;              // Options of the job that this Consul is too old for.
  // By each check's ID in Consul: the longest that it can take to show a result.
  std::map<std::string, Duration> times_to_run;
  bool operator==(const Registration&) const = default;
};

// All services of one offer have IDs that begin with this.
std::string id_stem(std::string_view prefix, std::string_view offer_key);
std::string registration_id(std::string_view stem, std::string_view offered_id);

Registration registration_of(const client::OfferedService& service, std::string_view stem, const Owner& owner,
                             Version version);

bool is_owned_by(const ServiceDetails& service, const Owner& owner);

// For /v1/agent/service/register. Empty fields are left out, as Consul refuses those that it does not know.
std::string request_body(const Registration& registration);

// Sixteen hex digits that stay the same from one release to the next.
std::string digest(std::string_view text);

}  // namespace berth::consul
