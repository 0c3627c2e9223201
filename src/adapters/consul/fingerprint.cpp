#include "consul/fingerprint.hpp"

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/consul_rules.hpp"

namespace berth::consul {
namespace {

// DebugConfig changes shape between releases, so whatever is missing or odd is left out.
std::optional<JsonNode> node_at(JsonNode root, std::string_view path) {
  std::optional<JsonNode> node = root;
  for (const std::string_view key : split(path, '.')) {
    if (node) node = node->find(key);
  }
  return node;
}

std::string text_at(JsonNode root, std::string_view path) {
  const std::optional<JsonNode> node = node_at(root, path);
  if (!node) return "";
  if (node->kind() == JsonNode::Kind::string) return std::string(node->as_string());
  const bool is_scalar = node->kind() == JsonNode::Kind::boolean || node->kind() == JsonNode::Kind::number;
  return is_scalar ? node->to_raw().text : "";
}

std::optional<Version> parse_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() < 2) return std::nullopt;
  const std::optional<int64_t> major = parse_integer(parts[0]);
  const std::optional<int64_t> minor = parse_integer(parts[1]);
  return major && minor ? std::optional(Version{*major, *minor}) : std::nullopt;
}

// Where a task in a network of its own can ask, so never on loopback.
std::string dns_address(JsonNode root) {
  const std::optional<JsonNode> listed = node_at(root, "DebugConfig.DNSAddrs");
  const Result<StringList> listeners = listed ? from_json<StringList>(*listed) : StringList();
  for (const std::string& listener : listeners ? *listeners : StringList()) {
    std::string_view host = listener;  // As in "udp://10.0.0.5:8600".
    host.remove_prefix(host.rfind('/') + 1);
    host = host.substr(0, host.rfind(':'));
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    if (host == "0.0.0.0" || host == "::") return text_at(root, "Member.Addr");
    if (!host.starts_with("127.") && host != "::1") return std::string(host);
  }
  return "";
}

std::string grpc_port(JsonNode root) {
  const std::string secure = text_at(root, "DebugConfig.GRPCTLSPort");
  return parse_integer(secure).value_or(0) > 0 ? secure : text_at(root, "DebugConfig.GRPCPort");
}

}  // namespace

Result<Fingerprint> read_fingerprint(std::string_view json) {
  const Result<JsonDocument> document = JsonDocument::parse(json);
  const std::string release = document ? text_at(document->root(), "Config.Version") : "";
  const std::optional<Version> version = parse_version(release);
  if (!version) return failure("the answer names no version of Consul");
  if (*version < oldest_version) {
    return failure("its version is {}, and {}.{} or later is needed", quote(release), oldest_version.major,
                   oldest_version.minor);
  }

  const JsonNode root = document->root();
  const bool is_enterprise = release.find("+ent") != std::string::npos;
  std::string partition = text_at(root, "Config.Partition");
  if (partition.empty() && is_enterprise) partition = "default";
  StringMap attributes = {
      {consul_attribute::version, release},
      {consul_attribute::partition, partition},
      {"consul.connect", text_at(root, "DebugConfig.ConnectEnabled")},
      {"consul.datacenter", text_at(root, "Config.Datacenter")},
      {"consul.dns.addr", dns_address(root)},
      {"consul.dns.port", text_at(root, "DebugConfig.DNSPort")},
      {"consul.ft.namespaces", is_enterprise ? "true" : "false"},
      {"consul.grpc", grpc_port(root)},
      {"consul.revision", text_at(root, "Config.Revision")},
      {"consul.segment", text_at(root, "Member.Tags.segment")},
      {"consul.server", text_at(root, "Config.Server")},
      {"consul.sku", is_enterprise ? "ent" : "oss"},
      {"unique.consul.name", text_at(root, "Config.NodeName")},
  };
  std::erase_if(attributes, [](const auto& entry) { return entry.second.empty(); });
  return Fingerprint{*version, std::move(attributes)};
}

}  // namespace berth::consul
