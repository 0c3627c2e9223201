#include "model/support.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "model/artifact_source.hpp"

namespace berth {
namespace {

using Use = std::optional<std::string>;
using enum Handling;

Use at(const char* path, bool used) {
  return used ? Use(path) : std::nullopt;
}

// The first item of the list at `path` that passes `test`, and `field` within it.
template <class Item, class Test>
Use first(std::string_view path, const List<Item>& items, std::string_view field, Test test) {
  const auto found = std::ranges::find_if(items, test);
  if (found == items.end()) return std::nullopt;
  return fmt::format("{}/{}/{}", path, found - items.begin(), field);
}

Use connect_in(const List<Service>& services) {
  return first("services", services, "connect",
               [](const Service& service) { return service.connect.has_value(); });
}

Use mode_in(std::string_view path, const List<NetworkResource>& networks) {
  return first(path, networks, "mode", [](const NetworkResource& network) {
    return !network.mode.empty() && network.mode != "host";
  });
}

bool is_from_unbuilt_getter(const TaskArtifact& artifact) {
  return needs_unbuilt_getter(*artifact.getter_source);
}

bool is_for_consul(const WorkloadIdentity& identity) {
  return identity.name.starts_with("consul_");
}

bool is_default(std::string_view name) {
  return name.empty() || name == "default";
}

Use cluster_in(const List<Service>& services) {
  return first("services", services, "cluster",
               [](const Service& service) { return !is_default(service.cluster); });
}

Use identity_in(const List<Service>& services) {
  return first("services", services, "identity",
               [](const Service& service) { return service.identity.has_value(); });
}

constexpr std::string_view no_mesh = "the task would have no Consul Connect mesh";
constexpr std::string_view one_consul =
    "services go to the agent's one Consul cluster, in its token's namespace";
constexpr std::string_view agents_token = "the service is registered with the agent's Consul token";

// clang-format off
constexpr auto table = std::to_array<UnsupportedField>({
    {"job.multiregion", refuse, "the job would run in one region only",
     +[](const Job& job) { return at("multiregion", job.multiregion.has_value()); }},

    {"group.service.connect", refuse, no_mesh,
     +[](const TaskGroup& group) { return connect_in(group.services); }},
    {"group.service.cluster", warn, one_consul,
     +[](const TaskGroup& group) { return cluster_in(group.services); }},
    {"group.service.identity", warn, agents_token,
     +[](const TaskGroup& group) { return identity_in(group.services); }},
    {"group.consul with a namespace or cluster", warn, one_consul,
     +[](const TaskGroup& group) {
       return at("consul", group.consul && !(is_default(group.consul->namespace_) && is_default(group.consul->cluster)));
     }},

    {"task.artifact from S3, GCS or Mercurial", refuse, "only HTTP, HTTPS and git are fetched",
     +[](const Task& task) { return first("artifacts", task.artifacts, "getter_source", is_from_unbuilt_getter); }},
    {"task.vault.policies", warn, "the token gets the policies of its role, or of the default role",
     +[](const Task& task) { return at("vault/policies", task.vault && !task.vault->policies.empty()); }},
    {"task.vault.cluster", warn, "the token comes from the node's one Vault",
     +[](const Task& task) { return at("vault/cluster", task.vault && !is_default(task.vault->cluster)); }},
    {"task.secret", refuse, "the task would start without its secrets",
     +[](const Task& task) { return at("secrets/0", !task.secrets.empty()); }},
    {"task.identity for Consul", warn, "Berth does not log in to Consul with it",
     +[](const Task& task) { return first("identities", task.identities, "name", is_for_consul); }},
    {"task.schedule", refuse, "the task would run outside its hours",
     +[](const Task& task) { return at("schedule", task.schedule.has_value()); }},
    {"task.resources.device", refuse, "the task would not get its devices",
     +[](const Task& task) { return at("resources/devices/0", !task.resources->devices.empty()); }},
    {"task.resources.network.mode other than host", warn, "it is ignored, as in Nomad: only the group's mode counts",
     +[](const Task& task) { return mode_in("resources/networks", task.resources->networks); }},
    {"task.resources.numa", warn, "cores are chosen without regard to memory nodes",
     +[](const Task& task) { return at("resources/numa", task.resources->numa.has_value()); }},
    {"task.service.connect", refuse, no_mesh,
     +[](const Task& task) { return connect_in(task.services); }},
    {"task.service.cluster", warn, one_consul,
     +[](const Task& task) { return cluster_in(task.services); }},
    {"task.service.identity", warn, agents_token,
     +[](const Task& task) { return identity_in(task.services); }},
    {"task.kind", warn, "the task is run like any other",
     +[](const Task& task) { return at("kind", !task.kind.empty()); }},
    {"task.consul", warn, "the task gets no Consul token, and only partition counts",
     +[](const Task& task) { return at("consul", task.consul.has_value()); }},
});
// clang-format on

}  // namespace

std::span<const UnsupportedField> unsupported_fields() {
  return table;
}

}  // namespace berth
