#pragma once

#include <array>

#include "tmpl/lookups/asking.hpp"
#include "tmpl/times.hpp"

// What the Consul functions give, with consul-template's names and order of fields.
namespace berth::tmpl::consul {

inline constexpr auto pair_fields = std::to_array<Field>({
    {"Path", &types::string, "Key"},
    {"Key", &types::string},
    {"Value", &types::string},
    {"CreateIndex", &types::uint64},
    {"ModifyIndex", &types::uint64},
    {"LockIndex", &types::uint64},
    {"Flags", &types::uint64},
    {"Session", &types::string},
});
inline constexpr Type pair = record_type("*dependency.KeyPair", pair_fields);
inline constexpr Type pairs{"[]*dependency.KeyPair", Kind::list, &pair};

inline constexpr Type header{"map[string][]string", Kind::map, &types::strings, &types::string};
inline constexpr auto duration_text = [](const Value& written) {
  return std::string(written.is_true() ? written.as_string() : "0s");
};
inline constexpr Type duration{
    .name = "api.ReadableDuration", .kind = Kind::string, .text = duration_text, .json_text = duration_text};
inline constexpr auto definition_fields = std::to_array<Field>({
    {"Interval", &duration},
    {"Timeout", &duration},
    {"DeregisterCriticalServiceAfter", &duration},
    {"HTTP", &types::string},
    {"Header", &header},
    {"Method", &types::string},
    {"Body", &types::string},
    {"TLSServerName", &types::string},
    {"TLSSkipVerify", &types::boolean},
    {"TCP", &types::string},
    {"TCPUseTLS", &types::boolean},
    {"UDP", &types::string},
    {"GRPC", &types::string},
    {"OSService", &types::string},
    {"GRPCUseTLS", &types::boolean},
});
inline constexpr Type definition = record_type("api.HealthCheckDefinition", definition_fields);

inline constexpr auto check_fields = std::to_array<Field>({
    {"Node", &types::string},
    {"CheckID", &types::string},
    {"Name", &types::string},
    {"Status", &types::string},
    {"Notes", &types::string},
    {"Output", &types::string},
    {"ServiceID", &types::string},
    {"ServiceName", &types::string},
    {"ServiceTags", &types::strings},
    {"Type", &types::string},
    {.name = "Namespace", .type = &types::string, .omit_empty = true},
    {.name = "Partition", .type = &types::string, .omit_empty = true},
    {"ExposedPort", &types::int_},
    {.name = "PeerName", .type = &types::string, .omit_empty = true},
    {"Definition", &definition},
    {"CreateIndex", &types::uint64},
    {"ModifyIndex", &types::uint64},
});
inline constexpr Type check = record_type("*api.HealthCheck", check_fields);

// The worst status of a list of checks.
Value aggregated_status(Heap& heap, const Value& checks);

inline constexpr auto checks_methods = std::to_array<Function>({
    {"AggregatedStatus", "", [](Call& call) { return aggregated_status(call.heap(), call.self()); }},
});
inline constexpr Type checks{
    .name = "api.HealthChecks", .kind = Kind::list, .element = &check, .methods = checks_methods};

inline constexpr auto address_fields =
    std::to_array<Field>({{"Address", &types::string}, {"Port", &types::int_}});
inline constexpr Type address = record_type("api.ServiceAddress", address_fields);
inline constexpr Type addresses{"map[string]api.ServiceAddress", Kind::map, &address, &types::string};

inline constexpr auto weights_fields =
    std::to_array<Field>({{"Passing", &types::int_}, {"Warning", &types::int_}});
inline constexpr Type weights = record_type("api.AgentWeights", weights_fields);

inline constexpr auto instance_fields = std::to_array<Field>({
    {"Node", &types::string, "Node.Node"},
    {"NodeID", &types::string, "Node.ID"},
    {"NodeAddress", &types::string, "Node.Address"},
    {"NodeTaggedAddresses", &types::string_map, "Node.TaggedAddresses"},
    {"NodeMeta", &types::string_map, "Node.Meta"},
    {"ServiceMeta", &types::string_map, "Service.Meta"},
    {"Address", &types::string, "Service.Address"},
    {"ServiceTaggedAddresses", &addresses, "Service.TaggedAddresses"},
    {"ID", &types::string, "Service.ID"},
    {"Name", &types::string, "Service.Service"},
    {"Tags", &service_tags, "Service.Tags"},
    {"Checks", &checks},
    {"Status", &types::string},
    {"Port", &types::int_, "Service.Port"},
    {"Weights", &weights, "Service.Weights"},
});
inline constexpr Type instance = record_type("*dependency.HealthService", instance_fields);
inline constexpr Type instances{"[]*dependency.HealthService", Kind::list, &instance};

inline constexpr auto snippet_fields =
    std::to_array<Field>({{"Name", &types::string}, {"Tags", &service_tags}});
inline constexpr Type snippet = record_type("*dependency.CatalogSnippet", snippet_fields);
inline constexpr Type snippets{"[]*dependency.CatalogSnippet", Kind::list, &snippet};

inline constexpr auto node_fields = std::to_array<Field>({
    {"ID", &types::string},
    {"Node", &types::string},
    {"Address", &types::string},
    {"Datacenter", &types::string},
    {"TaggedAddresses", &types::string_map},
    {"Meta", &types::string_map},
});
inline constexpr Type node = record_type("*dependency.Node", node_fields);
inline constexpr Type nodes{"[]*dependency.Node", Kind::list, &node};

inline constexpr auto node_service_fields = std::to_array<Field>({
    {"ID", &types::string},
    {"Service", &types::string},
    {"Tags", &service_tags},
    {"Meta", &types::string_map},
    {"Port", &types::int_},
    {"Address", &types::string},
    {"EnableTagOverride", &types::boolean},
});
inline constexpr Type node_service = record_type("*dependency.CatalogNodeService", node_service_fields);
inline constexpr Type node_services{"[]*dependency.CatalogNodeService", Kind::list, &node_service};

inline constexpr auto node_detail_fields =
    std::to_array<Field>({{"Node", &node}, {"Services", &node_services}});
inline constexpr Type node_detail = record_type("*dependency.CatalogNode", node_detail_fields);

inline constexpr auto partition_fields =
    std::to_array<Field>({{"Name", &types::string}, {"Description", &types::string}});
inline constexpr Type partition = record_type("*dependency.Partition", partition_fields);
inline constexpr Type partitions{"[]*dependency.Partition", Kind::list, &partition};

inline constexpr auto stream_fields = std::to_array<Field>({
    {"ImportedServices", &types::strings},
    {"ExportedServices", &types::strings},
    {"LastHeartbeat", &time_type},
    {"LastReceive", &time_type},
    {"LastSend", &time_type},
});
inline constexpr Type stream = record_type("dependency.PeeringStreamStatus", stream_fields);

inline constexpr auto remote_fields =
    std::to_array<Field>({{"Partition", &types::string}, {"Datacenter", &types::string}});
inline constexpr Type remote = record_type("dependency.PeeringRemoteInfo", remote_fields);

inline constexpr auto peering_fields = std::to_array<Field>({
    {"ID", &types::string},
    {"Name", &types::string},
    {"Partition", &types::string},
    {"Meta", &types::string_map},
    {"PeeringState", &types::string, "State"},
    {"PeerID", &types::string},
    {"PeerServerName", &types::string},
    {"PeerServerAddresses", &types::strings},
    {"StreamStatus", &stream},
    {"Remote", &remote},
});
inline constexpr Type peering = record_type("*dependency.Peering", peering_fields);
inline constexpr Type peerings{"[]*dependency.Peering", Kind::list, &peering};

}  // namespace berth::tmpl::consul
