#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

namespace berth {

struct WorkloadIdentity {
  std::string name;
  StringList audience;
  std::string change_mode;
  std::string change_signal;
  bool env = false;
  bool file = false;
  std::string filepath;
  std::string service_name;
  Duration ttl{};
  bool operator==(const WorkloadIdentity&) const = default;
};
BOOST_DESCRIBE_STRUCT(WorkloadIdentity, (),
                      (name, audience, change_mode, change_signal, env, file, filepath, service_name, ttl))

struct Vault {
  StringList policies;
  std::string role;
  std::optional<std::string> namespace_;
  std::string cluster;
  std::optional<bool> env;
  std::optional<bool> disable_file;
  std::optional<std::string> change_mode;
  std::optional<std::string> change_signal;
  std::optional<bool> allow_token_expiration;
  bool operator==(const Vault&) const = default;
};
BOOST_DESCRIBE_STRUCT(Vault, (),
                      (policies, role, namespace_, cluster, env, disable_file, change_mode, change_signal,
                       allow_token_expiration))

struct Consul {
  std::string namespace_;
  std::string cluster;
  std::string partition;
  bool operator==(const Consul&) const = default;
};
BOOST_DESCRIBE_STRUCT(Consul, (), (namespace_, cluster, partition))

// Says where a secret is kept, not what it is.
struct Secret {
  std::string name;
  std::string provider;
  std::string path;
  RawJson config;
  StringMap env;
  bool operator==(const Secret&) const = default;
};
BOOST_DESCRIBE_STRUCT(Secret, (), (name, provider, path, config, env))

}  // namespace berth
