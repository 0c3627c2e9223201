#pragma once

#include <optional>
#include <string>

#include "config/client_config.hpp"
#include "config/integration_config.hpp"
#include "config/server_config.hpp"
#include "config/setting_types.hpp"

namespace berth::config {

struct Ports {
  int64_t http = 0;
  int64_t rpc = 0;
  int64_t serf = 0;
};
BOOST_DESCRIBE_STRUCT(Ports, (), (http, rpc, serf))

struct Addresses {
  std::string http;
  std::string rpc;
  std::string serf;
};
BOOST_DESCRIBE_STRUCT(Addresses, (), (http, rpc, serf))

// Berth's own: DNS for built-in services.
struct Dns {
  std::optional<bool> enabled;
  std::string address;
  int64_t port = 0;
  std::string domain;
  std::optional<Duration> ttl;
};
BOOST_DESCRIBE_STRUCT(Dns, (), (enabled, address, port, domain, ttl))

struct Acl {
  bool enabled = false;
  Duration token_ttl{};
  Duration policy_ttl{};
  Duration role_ttl{};
  Duration token_min_expiration_ttl{};
  Duration token_max_expiration_ttl{};
  Secret replication_token;
};
BOOST_DESCRIBE_STRUCT(Acl, (),
                      (enabled, token_ttl, policy_ttl, role_ttl, token_min_expiration_ttl,
                       token_max_expiration_ttl, replication_token))

struct Tls {
  bool http = false;
  bool rpc = false;
  bool rpc_upgrade_mode = false;
  bool verify_https_client = false;
  bool verify_server_hostname = false;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string tls_cipher_suites;
  std::string tls_min_version;
};
BOOST_DESCRIBE_STRUCT(Tls, (),
                      (http, rpc, rpc_upgrade_mode, verify_https_client, verify_server_hostname, ca_file,
                       cert_file, key_file, tls_cipher_suites, tls_min_version))

struct Limits {
  static constexpr bool lenient = true;
  std::string https_handshake_timeout;
  std::string rpc_handshake_timeout;
  std::optional<int64_t> http_max_conns_per_client;
  std::optional<int64_t> rpc_max_conns_per_client;
};
BOOST_DESCRIBE_STRUCT(Limits, (),
                      (https_handshake_timeout, rpc_handshake_timeout, http_max_conns_per_client,
                       rpc_max_conns_per_client))

struct RpcTuning {
  static constexpr bool lenient = true;
  int64_t accept_backlog = 0;
  int64_t max_stream_window_size = 0;
  Duration keep_alive_interval{};
  Duration connection_write_timeout{};
  Duration stream_open_timeout{};
  Duration stream_close_timeout{};
};
BOOST_DESCRIBE_STRUCT(RpcTuning, (),
                      (accept_backlog, max_stream_window_size, keep_alive_interval, connection_write_timeout,
                       stream_open_timeout, stream_close_timeout))

struct Autopilot {
  std::optional<bool> cleanup_dead_servers;
  std::optional<bool> enable_redundancy_zones;
  std::optional<bool> disable_upgrade_migration;
  std::optional<bool> enable_custom_upgrades;
  Duration last_contact_threshold{};
  Duration server_stabilization_time{};
  int64_t max_trailing_logs = 0;
  int64_t min_quorum = 0;
};
BOOST_DESCRIBE_STRUCT(Autopilot, (),
                      (cleanup_dead_servers, enable_redundancy_zones, disable_upgrade_migration,
                       enable_custom_upgrades, last_contact_threshold, server_stabilization_time,
                       max_trailing_logs, min_quorum))

struct UiLink {
  static constexpr bool lenient = true;
  std::string ui_url;
};
BOOST_DESCRIBE_STRUCT(UiLink, (), (ui_url))

struct UiLabel {
  static constexpr bool lenient = true;
  std::string text;
  std::string background_color;
  std::string text_color;
};
BOOST_DESCRIBE_STRUCT(UiLabel, (), (text, background_color, text_color))

struct ContentSecurityPolicy {
  static constexpr bool lenient = true;
  std::optional<Strings> connect_src;
  std::optional<Strings> default_src;
  std::optional<Strings> form_action;
  std::optional<Strings> frame_ancestors;
  std::optional<Strings> img_src;
  std::optional<Strings> script_src;
  std::optional<Strings> style_src;
};
BOOST_DESCRIBE_STRUCT(ContentSecurityPolicy, (),
                      (connect_src, default_src, form_action, frame_ancestors, img_src, script_src,
                       style_src))

struct Ui {
  static constexpr bool lenient = true;
  std::optional<bool> enabled;
  std::optional<bool> show_cli_hints;
  UiLink consul;
  UiLink vault;
  UiLabel label;
  ContentSecurityPolicy content_security_policy;
};
BOOST_DESCRIBE_STRUCT(Ui, (), (enabled, show_cli_hints, consul, vault, label, content_security_policy))

// All of Nomad 1.11's agent configuration, whether or not Berth acts on it: see support.hpp.
struct AgentConfig {
  std::string name;
  std::string region;
  std::string datacenter;
  std::string data_dir;
  std::string plugin_dir;

  std::string bind_addr;
  Addresses addresses;
  Addresses advertise;
  Ports ports;
  StringTable http_api_response_headers;

  std::string log_level;
  std::string log_file;
  bool log_json = false;
  bool log_include_location = false;
  int64_t log_rotate_bytes = 0;
  int64_t log_rotate_max_files = 0;
  CheckedAtStart<Duration> log_rotate_duration;
  bool enable_syslog = false;
  std::string syslog_facility;
  EventLog eventlog;

  bool enable_debug = false;
  bool leave_on_interrupt = false;
  bool leave_on_terminate = false;
  bool disable_anonymous_signature = false;
  std::optional<bool> disable_update_check;

  ServerConfig server;
  ClientConfig client;
  Named<Plugin> plugin;
  Acl acl;
  Tls tls;
  Limits limits;
  RpcTuning rpc;
  Autopilot autopilot;
  Ui ui;
  Clusters<Consul> consul;
  Clusters<Vault> vault;
  Named<RawBlock> keyring;
  Telemetry telemetry;
  Audit audit;
  Sentinel sentinel;
  Reporting reporting;
  Dns dns;
};
BOOST_DESCRIBE_STRUCT(AgentConfig, (),
                      (name, region, datacenter, data_dir, plugin_dir, bind_addr, addresses, advertise, ports,
                       http_api_response_headers, log_level, log_file, log_json, log_include_location,
                       log_rotate_bytes, log_rotate_max_files, log_rotate_duration, enable_syslog,
                       syslog_facility, eventlog, enable_debug, leave_on_interrupt, leave_on_terminate,
                       disable_anonymous_signature, disable_update_check, server, client, plugin, acl, tls,
                       limits, rpc, autopilot, ui, consul, vault, keyring, telemetry, audit, sentinel,
                       reporting, dns))
BERTH_FIELD(AgentConfig, name, .wire = "NodeName")
BERTH_FIELD(AgentConfig, advertise, .wire = "AdvertiseAddrs")
BERTH_FIELD(AgentConfig, http_api_response_headers, .wire = "HTTPAPIResponseHeaders")
BERTH_FIELD(AgentConfig, leave_on_interrupt, .wire = "LeaveOnInt")
BERTH_FIELD(AgentConfig, leave_on_terminate, .wire = "LeaveOnTerm")
BERTH_FIELD(AgentConfig, plugin, .wire = "Plugins")
BERTH_FIELD(AgentConfig, tls, .wire = "TLSConfig")
BERTH_FIELD(AgentConfig, consul, .wire = "Consuls")
BERTH_FIELD(AgentConfig, vault, .wire = "Vaults")

}  // namespace berth::config
