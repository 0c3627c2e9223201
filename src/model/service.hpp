#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "model/connect.hpp"
#include "model/credentials.hpp"

namespace berth {

struct CheckRestart {
  int limit = 0;
  std::optional<Duration> grace;
  bool ignore_warnings = false;
  bool operator==(const CheckRestart&) const = default;
};
BOOST_DESCRIBE_STRUCT(CheckRestart, (), (limit, grace, ignore_warnings))

struct ServiceCheck {
  std::string name;
  std::string type;
  std::string command;
  StringList args;
  std::string path;
  std::string protocol;
  std::string port_label;
  bool expose = false;
  std::string address_mode;
  std::string advertise;
  Duration interval{};
  Duration timeout{};
  std::string initial_status;
  std::string notes;
  std::string tls_server_name;
  bool tls_skip_verify = false;
  Map<StringList> header;
  std::string method;
  std::optional<CheckRestart> check_restart;
  std::string grpc_service;
  bool grpc_use_tls = false;
  std::string task_name;
  int success_before_passing = 0;
  int failures_before_critical = 0;
  int failures_before_warning = 0;
  std::string body;
  std::string on_update;
  bool operator==(const ServiceCheck&) const = default;
};
BOOST_DESCRIBE_STRUCT(ServiceCheck, (),
                      (name, type, command, args, path, protocol, port_label, expose, address_mode, advertise,
                       interval, timeout, initial_status, notes, tls_server_name, tls_skip_verify, header,
                       method, check_restart, grpc_service, grpc_use_tls, task_name, success_before_passing,
                       failures_before_critical, failures_before_warning, body, on_update))

struct ServiceWeights {
  int passing = 0;
  int warning = 0;
  bool operator==(const ServiceWeights&) const = default;
};
BOOST_DESCRIBE_STRUCT(ServiceWeights, (), (passing, warning))

struct Service {
  std::string name;
  StringList tags;
  StringList canary_tags;
  bool enable_tag_override = false;
  std::string port_label;
  std::string address_mode;
  std::string address;
  List<ServiceCheck> checks;
  std::optional<CheckRestart> check_restart;
  std::optional<Connect> connect;
  StringMap meta;
  StringMap canary_meta;
  StringMap tagged_addresses;
  std::string task_name;
  std::string on_update;
  std::optional<WorkloadIdentity> identity;
  std::optional<ServiceWeights> weights;
  std::string provider;
  std::string cluster;
  std::string kind;
  bool operator==(const Service&) const = default;
};
BOOST_DESCRIBE_STRUCT(Service, (),
                      (name, tags, canary_tags, enable_tag_override, port_label, address_mode, address,
                       checks, check_restart, connect, meta, canary_meta, tagged_addresses, task_name,
                       on_update, identity, weights, provider, cluster, kind))
BERTH_DECLARE_JSON(Service);

}  // namespace berth
