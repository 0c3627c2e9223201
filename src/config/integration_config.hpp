#pragma once

#include <optional>
#include <string>

#include "config/setting_types.hpp"

// The blocks that are about other systems.
namespace berth::config {

struct WorkloadIdentity {
  static constexpr bool lenient = true;
  std::optional<Strings> aud;
  std::optional<bool> env;
  std::optional<bool> file;
  std::string filepath;
  std::optional<Duration> ttl;
  StringTable extra_claims;
};
BOOST_DESCRIBE_STRUCT(WorkloadIdentity, (), (aud, env, file, filepath, ttl, extra_claims))

struct Consul {
  static constexpr bool lenient = true;
  std::string name;
  std::string address;
  std::string grpc_address;
  std::string namespace_;
  Secret token;
  Secret auth;
  Duration timeout{};
  Strings tags;
  std::optional<bool> auto_advertise;
  std::optional<bool> checks_use_advertise;
  std::optional<bool> allow_unauthenticated;

  std::optional<bool> ssl;
  std::optional<bool> verify_ssl;
  std::optional<bool> share_ssl;
  std::string ca_file;
  std::string grpc_ca_file;
  std::string cert_file;
  std::string key_file;

  std::optional<bool> client_auto_join;
  std::string client_service_name;
  std::string client_http_check_name;
  int64_t client_failures_before_critical = 0;
  int64_t client_failures_before_warning = 0;

  std::optional<bool> server_auto_join;
  std::string server_service_name;
  std::string server_http_check_name;
  std::string server_serf_check_name;
  std::string server_rpc_check_name;
  int64_t server_failures_before_critical = 0;
  int64_t server_failures_before_warning = 0;

  std::string service_auth_method;
  std::string task_auth_method;
  WorkloadIdentity service_identity;
  WorkloadIdentity task_identity;
};
BOOST_DESCRIBE_STRUCT(Consul, (),
                      (name, address, grpc_address, namespace_, token, auth, timeout, tags, auto_advertise,
                       checks_use_advertise, allow_unauthenticated, ssl, verify_ssl, share_ssl, ca_file,
                       grpc_ca_file, cert_file, key_file, client_auto_join, client_service_name,
                       client_http_check_name, client_failures_before_critical,
                       client_failures_before_warning, server_auto_join, server_service_name,
                       server_http_check_name, server_serf_check_name, server_rpc_check_name,
                       server_failures_before_critical, server_failures_before_warning, service_auth_method,
                       task_auth_method, service_identity, task_identity))
BERTH_FIELD(Consul, address, .wire = "Addr")

struct Vault {
  static constexpr bool lenient = true;
  std::string name;
  std::optional<bool> enabled;
  std::string address;
  std::string namespace_;
  std::string jwt_auth_backend_path;
  std::string create_from_role;
  std::string task_token_ttl;
  Secret token;
  std::optional<bool> allow_unauthenticated;
  std::string ca_file;
  std::string ca_path;
  std::string cert_file;
  std::string key_file;
  std::string tls_server_name;
  std::optional<bool> tls_skip_verify;
  WorkloadIdentity default_identity;
};
BOOST_DESCRIBE_STRUCT(Vault, (),
                      (name, enabled, address, namespace_, jwt_auth_backend_path, create_from_role,
                       task_token_ttl, token, allow_unauthenticated, ca_file, ca_path, cert_file, key_file,
                       tls_server_name, tls_skip_verify, default_identity))
BERTH_FIELD(Vault, address, .wire = "Addr")

struct Circonus {
  static constexpr bool inlined = true;
  Secret circonus_api_token;
  Secret circonus_submission_url;
  std::string circonus_api_app;
  std::string circonus_api_url;
  std::string circonus_submission_interval;
  std::string circonus_check_id;
  std::string circonus_check_force_metric_activation;
  std::string circonus_check_instance_id;
  std::string circonus_check_search_tag;
  std::string circonus_check_display_name;
  std::string circonus_check_tags;
  std::string circonus_broker_id;
  std::string circonus_broker_select_tag;
};
BOOST_DESCRIBE_STRUCT(Circonus, (),
                      (circonus_api_token, circonus_submission_url, circonus_api_app, circonus_api_url,
                       circonus_submission_interval, circonus_check_id,
                       circonus_check_force_metric_activation, circonus_check_instance_id,
                       circonus_check_search_tag, circonus_check_display_name, circonus_check_tags,
                       circonus_broker_id, circonus_broker_select_tag))

struct Telemetry {
  Duration collection_interval{};
  Duration in_memory_collection_interval{};
  Duration in_memory_retention_period{};
  bool disable_hostname = false;
  bool use_node_name = false;
  bool publish_allocation_metrics = false;
  bool publish_node_metrics = false;
  bool include_alloc_metadata_in_metrics = false;
  Strings allowed_metadata_keys_in_metrics;
  std::optional<bool> filter_default;
  std::optional<Strings> prefix_filter;
  bool disable_dispatched_job_summary_metrics = false;
  bool disable_quota_utilization_metrics = false;
  bool disable_rpc_rate_metrics_labels = false;
  std::optional<bool> disable_allocation_hook_metrics;
  bool prometheus_metrics = false;
  std::string statsite_address;
  std::string statsd_address;
  std::string datadog_address;
  std::optional<Strings> datadog_tags;
  Circonus circonus;
};
BOOST_DESCRIBE_STRUCT(Telemetry, (),
                      (collection_interval, in_memory_collection_interval, in_memory_retention_period,
                       disable_hostname, use_node_name, publish_allocation_metrics, publish_node_metrics,
                       include_alloc_metadata_in_metrics, allowed_metadata_keys_in_metrics, filter_default,
                       prefix_filter, disable_dispatched_job_summary_metrics,
                       disable_quota_utilization_metrics, disable_rpc_rate_metrics_labels,
                       disable_allocation_hook_metrics, prometheus_metrics, statsite_address, statsd_address,
                       datadog_address, datadog_tags, circonus))

struct AuditSink {
  static constexpr bool lenient = true;
  std::string type;
  std::string delivery_guarantee;
  std::string format;
  std::string mode;
  std::string path;
  int64_t rotate_bytes = 0;
  int64_t rotate_max_files = 0;
  Duration rotate_duration{};
};
BOOST_DESCRIBE_STRUCT(AuditSink, (),
                      (type, delivery_guarantee, format, mode, path, rotate_bytes, rotate_max_files,
                       rotate_duration))

struct AuditFilter {
  static constexpr bool lenient = true;
  std::string type;
  Strings endpoints;
  Strings stages;
  Strings operations;
};
BOOST_DESCRIBE_STRUCT(AuditFilter, (), (type, endpoints, stages, operations))

struct Audit {
  std::optional<bool> enabled;
  Named<AuditSink> sink;
  Named<AuditFilter> filter;
};
BOOST_DESCRIBE_STRUCT(Audit, (), (enabled, sink, filter))

struct SentinelImport {
  static constexpr bool lenient = true;
  std::string path;
  Strings args;
};
BOOST_DESCRIBE_STRUCT(SentinelImport, (), (path, args))

struct Sentinel {
  static constexpr bool lenient = true;
  Named<SentinelImport> import_;
  Strings additional_enabled_modules;
};
BOOST_DESCRIBE_STRUCT(Sentinel, (), (import_, additional_enabled_modules))

struct LicenseReporting {
  static constexpr bool lenient = true;
  std::optional<bool> enabled;
};
BOOST_DESCRIBE_STRUCT(LicenseReporting, (), (enabled))

struct Reporting {
  static constexpr bool lenient = true;
  LicenseReporting license;
  std::string address;
  Duration export_interval{};
  Duration snapshot_retention_time{};
  std::optional<bool> disable_product_usage_reporting;
};
BOOST_DESCRIBE_STRUCT(Reporting, (),
                      (license, address, export_interval, snapshot_retention_time,
                       disable_product_usage_reporting))

struct EventLog {
  static constexpr bool lenient = true;
  bool enabled = false;
  std::string level;
};
BOOST_DESCRIBE_STRUCT(EventLog, (), (enabled, level))

}  // namespace berth::config
