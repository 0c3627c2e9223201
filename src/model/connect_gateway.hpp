#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

namespace berth {

struct GatewayBindAddress {
  std::string name;
  std::string address;
  int port = 0;
  bool operator==(const GatewayBindAddress&) const = default;
};
BOOST_DESCRIBE_STRUCT(GatewayBindAddress, (), (name, address, port))

struct GatewayProxy {
  std::optional<Duration> connect_timeout;
  bool envoy_gateway_bind_tagged_addresses = false;
  Map<GatewayBindAddress> envoy_gateway_bind_addresses;
  bool envoy_gateway_no_default_bind = false;
  std::string envoy_dns_discovery_type;
  RawJson config;
  bool operator==(const GatewayProxy&) const = default;
};
BOOST_DESCRIBE_STRUCT(GatewayProxy, (),
                      (connect_timeout, envoy_gateway_bind_tagged_addresses, envoy_gateway_bind_addresses,
                       envoy_gateway_no_default_bind, envoy_dns_discovery_type, config))

struct GatewaySdsConfig {
  std::string cluster_name;
  std::string cert_resource;
  bool operator==(const GatewaySdsConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(GatewaySdsConfig, (), (cluster_name, cert_resource))

struct GatewayTlsConfig {
  bool enabled = false;
  std::string tls_min_version;
  std::string tls_max_version;
  StringList cipher_suites;
  std::optional<GatewaySdsConfig> sds;
  bool operator==(const GatewayTlsConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(GatewayTlsConfig, (), (enabled, tls_min_version, tls_max_version, cipher_suites, sds))

struct HeaderModifiers {
  StringMap add;
  StringMap set;
  StringList remove;
  bool operator==(const HeaderModifiers&) const = default;
};
BOOST_DESCRIBE_STRUCT(HeaderModifiers, (), (add, set, remove))

struct IngressService {
  std::string name;
  StringList hosts;
  std::optional<GatewayTlsConfig> tls;
  std::optional<HeaderModifiers> request_headers;
  std::optional<HeaderModifiers> response_headers;
  std::optional<uint32_t> max_connections;
  std::optional<uint32_t> max_pending_requests;
  std::optional<uint32_t> max_concurrent_requests;
  bool operator==(const IngressService&) const = default;
};
BOOST_DESCRIBE_STRUCT(IngressService, (),
                      (name, hosts, tls, request_headers, response_headers, max_connections,
                       max_pending_requests, max_concurrent_requests))

struct IngressListener {
  int port = 0;
  std::string protocol;
  List<IngressService> services;
  bool operator==(const IngressListener&) const = default;
};
BOOST_DESCRIBE_STRUCT(IngressListener, (), (port, protocol, services))

struct IngressGateway {
  std::optional<GatewayTlsConfig> tls;
  List<IngressListener> listeners;
  bool operator==(const IngressGateway&) const = default;
};
BOOST_DESCRIBE_STRUCT(IngressGateway, (), (tls, listeners))

struct LinkedService {
  std::string name;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string sni;
  bool operator==(const LinkedService&) const = default;
};
BOOST_DESCRIBE_STRUCT(LinkedService, (), (name, ca_file, cert_file, key_file, sni))

struct TerminatingGateway {
  List<LinkedService> services;
  bool operator==(const TerminatingGateway&) const = default;
};
BOOST_DESCRIBE_STRUCT(TerminatingGateway, (), (services))

struct MeshGateway {
  bool operator==(const MeshGateway&) const = default;
};
BOOST_DESCRIBE_STRUCT(MeshGateway, (), ())

struct ConnectGateway {
  std::optional<GatewayProxy> proxy;
  std::optional<IngressGateway> ingress;
  std::optional<TerminatingGateway> terminating;
  std::optional<MeshGateway> mesh;
  bool operator==(const ConnectGateway&) const = default;
};
BOOST_DESCRIBE_STRUCT(ConnectGateway, (), (proxy, ingress, terminating, mesh))

}  // namespace berth
