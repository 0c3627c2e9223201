#include "api/agent_routes.hpp"

#include <algorithm>

#include "api/member_views.hpp"
#include "base/json_reader.hpp"
#include "base/version.hpp"

namespace berth::api {
namespace {

Map<StringMap> stats_of(const AgentInfo& agent) {
  Map<StringMap> stats;
  stats["berth"] = {{"version", std::string(berth_version())}};
  if (agent.servers) {
    const std::vector<peers::Listing> servers = agent.servers().list();
    const auto leader = std::ranges::find_if(servers, &peers::Listing::leads);
    stats["nomad"] = {{"server", "true"},
                      {"leader", leader == servers.begin() ? "true" : "false"},
                      {"leader_addr", leader == servers.end() ? "" : leader->card.rpc_address},
                      {"bootstrap", servers.front().card.has_database ? "true" : "false"},
                      {"known_regions", "1"}};
  }
  if (agent.client) {
    const ClientState client = agent.client();
    stats["client"] = {{"node_id", client.node_id}, {"known_servers", join(client.known_servers, ",")}};
  }
  return stats;
}

void write_config(JsonWriter& out, const AgentInfo& agent) {
  out.begin_object();
  if (const Result<JsonDocument> document = JsonDocument::parse(agent.config.text)) {
    document->root().for_each_member([&](std::string_view key, JsonNode value) {
      write_json_member(out, key, key == "UI" ? agent.ui : value.to_raw());
    });
  }
  out.end_object();
}

void self(const AgentInfo& agent, const Call& call) {
  JsonWriter out;
  out.begin_object();
  out.key("config");
  write_config(out, agent);
  write_json_member(out, "member", agent.servers ? member_of(agent.servers().list().front()) : Member());
  write_json_member(out, "stats", stats_of(agent));
  out.end_object();
  call.reply_json(out.take());
}

// "" if all is well.
std::string client_fault(const AgentInfo& agent) {
  if (!agent.client) return "this agent is not a client";
  return agent.client().connected ? "" : "no server is connected";
}

std::string server_fault(const AgentInfo& agent) {
  if (!agent.servers) return "this agent is not a server";
  const std::string obstacle = agent.servers().obstacle();
  return obstacle.empty() ? "" : "no leader: " + obstacle;
}

void health(const AgentInfo& agent, const Call& call) {
  std::vector<std::string> asked = call.texts("type");
  std::erase(asked, "");
  if (asked.empty()) {
    if (agent.client) asked.emplace_back("client");
    if (agent.servers) asked.emplace_back("server");
  }
  StringMap faults;
  for (const std::string& role : asked) {
    if (role != "client" && role != "server") {
      return call.fail(invalid("the parameter type must be client or server, not {}", quote(role)));
    }
    faults[role] = role == "client" ? client_fault(agent) : server_fault(agent);
  }
  bool healthy = true;
  JsonWriter out;
  out.begin_object();
  for (const auto& [role, fault] : faults) {
    healthy = healthy && fault.empty();
    out.key(role);
    out.begin_object();
    write_json_member(out, "ok", fault.empty());
    write_json_member(out, "message", fault.empty() ? std::string("ok") : fault);
    out.end_object();
  }
  out.end_object();
  if (healthy) return call.reply_json(out.take());
  Response response = json_response(out.take());
  response.status = 500;
  call.responder()->send(std::move(response));
}

void servers(const AgentInfo& agent, const Call& call) {
  if (!agent.client) return call.fail(invalid("this agent is not a client, so it has no list of servers"));
  call.reply_json(to_json(agent.client().known_servers));
}

struct AutopilotBlock {
  std::optional<bool> cleanup_dead_servers;
  int64_t min_quorum = 0;
};
BOOST_DESCRIBE_STRUCT(AutopilotBlock, (), (cleanup_dead_servers, min_quorum))

struct WithAutopilot {
  AutopilotBlock autopilot;
};
BOOST_DESCRIBE_STRUCT(WithAutopilot, (), (autopilot))

void autopilot_configuration(const AgentInfo& agent, const Call& call) {
  const Result<WithAutopilot> config = from_json<WithAutopilot>(agent.config.text);
  if (!config) return call.fail(config.error());
  JsonWriter out;
  out.begin_object();
  write_json_member(out, "CleanupDeadServers", config->autopilot.cleanup_dead_servers.value_or(true));
  write_json_member(out, "MinQuorum", config->autopilot.min_quorum);
  // Berth has neither, but Nomad's command line fails without them.
  write_json_member(out, "LastContactThreshold", format_duration(0s));
  write_json_member(out, "ServerStabilizationTime", format_duration(0s));
  out.end_object();
  call.reply_json(out.take());
}

}  // namespace

Routes agent_routes(const Ref<AgentInfo>& agent) {
  return {
      {Verb::get, "/v1/agent/self", "agent:read", [agent](const Call& call) { self(*agent, call); }},
      {Verb::get, "/v1/agent/health", "", [agent](const Call& call) { health(*agent, call); }},
      {Verb::get, "/v1/agent/servers", "agent:read", [agent](const Call& call) { servers(*agent, call); }},
      {Verb::get, "/v1/operator/autopilot/configuration", "operator:read",
       [agent](const Call& call) { autopilot_configuration(*agent, call); },
       [agent](const Call&) { return agent->servers != nullptr; }},
  };
}

}  // namespace berth::api
