#include "api/agent_routes.hpp"

#include "base/json_reader.hpp"
#include "base/version.hpp"

namespace berth::api {
namespace {

// The protocol numbers are those of Nomad's gossip, which its command line prints.
struct Member {
  std::string name;
  std::optional<std::string> addr;
  int port = 0;
  StringMap tags;
  std::string status = "none";
  int protocol_min = 0;
  int protocol_max = 0;
  int protocol_cur = 0;
  int delegate_min = 0;
  int delegate_max = 0;
  int delegate_cur = 0;
};
BOOST_DESCRIBE_STRUCT(Member, (),
                      (name, addr, port, tags, status, protocol_min, protocol_max, protocol_cur, delegate_min,
                       delegate_max, delegate_cur))

struct Members {
  std::string server_name;
  std::string server_region;
  std::string server_dc;
  std::vector<Member> members;
};
BOOST_DESCRIBE_STRUCT(Members, (), (server_name, server_region, server_dc, members))
BERTH_FIELD(Members, server_dc, .wire = "ServerDC")

Member member_of(const AgentInfo& agent) {
  if (!agent.server) return {};
  return {.name = agent.name + "." + agent.region,
          .addr = agent.server->member_host,
          .port = agent.server->member_port,
          .tags = {{"role", "nomad"},
                   {"region", agent.region},
                   {"dc", agent.datacenter},
                   {"rpc_addr", agent.server->rpc_host},
                   {"port", std::to_string(agent.server->rpc_port)},
                   {"build", std::string(compatible_nomad_version)},
                   {"berth_build", std::string(berth_version())},
                   {"bootstrap", "1"},
                   {"expect", "1"}},
          .status = "alive"};
}

Map<StringMap> stats_of(const AgentInfo& agent) {
  Map<StringMap> stats;
  stats["berth"] = {{"version", std::string(berth_version())}};
  if (agent.server) {
    stats["nomad"] = {{"server", "true"},
                      {"leader", "true"},
                      {"leader_addr", agent.server->rpc_address},
                      {"bootstrap", "true"},
                      {"known_regions", "1"}};
  }
  if (agent.client) {
    const ClientState client = agent.client();
    stats["client"] = {{"node_id", client.node_id}, {"known_servers", join(client.known_servers, ",")}};
  }
  return stats;
}

// Whatever the ui block says, there is no web interface. Unless it reads so here, Nomad's command
// line prints links to one.
void write_config(JsonWriter& out, const RawJson& config) {
  const RawJson no_interface{R"({"Enabled":false,"ShowCLIHints":false})"};
  out.begin_object();
  if (const Result<JsonDocument> document = JsonDocument::parse(config.text)) {
    document->root().for_each_member([&](std::string_view key, JsonNode value) {
      write_json_member(out, key, key == "UI" ? no_interface : value.to_raw());
    });
  }
  out.end_object();
}

void self(const AgentInfo& agent, const Call& call) {
  JsonWriter out;
  out.begin_object();
  out.key("config");
  write_config(out, agent.config);
  write_json_member(out, "member", member_of(agent));
  write_json_member(out, "stats", stats_of(agent));
  out.end_object();
  call.reply_json(out.take());
}

// "" if all is well.
std::string client_fault(const AgentInfo& agent) {
  if (!agent.client) return "this agent is not a client";
  return agent.client().connected ? "" : "no server is connected";
}

void health(const AgentInfo& agent, const Call& call) {
  std::vector<std::string> asked = call.texts("type");
  std::erase(asked, "");
  if (asked.empty()) {
    if (agent.client) asked.emplace_back("client");
    if (agent.server) asked.emplace_back("server");
  }
  StringMap faults;
  for (const std::string& role : asked) {
    if (role != "client" && role != "server") {
      return call.fail(invalid("the parameter type must be client or server, not {}", quote(role)));
    }
    faults[role] = role == "client" ? client_fault(agent) : agent.server ? "" : "this agent is not a server";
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

Route constant(std::string_view pattern, std::string_view capability, std::string json) {
  return {Verb::get, pattern, capability,
          [json = std::move(json)](const Call& call) { call.reply_json(json); }};
}

}  // namespace

Routes agent_routes(const Ref<AgentInfo>& agent) {
  Routes routes = {
      {Verb::get, "/v1/agent/self", "agent:read", [agent](const Call& call) { self(*agent, call); }},
      {Verb::get, "/v1/agent/health", "", [agent](const Call& call) { health(*agent, call); }},
      {Verb::get, "/v1/agent/servers", "agent:read", [agent](const Call& call) { servers(*agent, call); }},
  };
  if (!agent->server) return routes;
  const Members members{agent->name, agent->region, agent->datacenter, {member_of(*agent)}};
  routes.push_back(constant("/v1/agent/members", "node:read", to_json(members)));
  routes.push_back(constant("/v1/status/leader", "", to_json(agent->server->rpc_address)));
  routes.push_back(constant("/v1/status/peers", "", to_json(StringList{agent->server->rpc_address})));
  routes.push_back(constant("/v1/regions", "", to_json(StringList{agent->region})));
  return routes;
}

}  // namespace berth::api
