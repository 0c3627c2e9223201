#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/router.hpp"

namespace berth::api {

struct ServerIdentity {
  std::string rpc_host;  // As advertised.
  int rpc_port = 0;
  std::string rpc_address;  // Both together.
  std::string member_host;
  int member_port = 0;
};

struct ClientState {
  std::string node_id;
  std::vector<std::string> known_servers;
  bool connected = false;
};

struct AgentInfo {
  std::string name;
  std::string region;
  std::string datacenter;
  RawJson config;  // Without secrets.
  std::optional<ServerIdentity> server;
  std::function<ClientState()> client;  // Empty if the agent is no client.
};

// /v1/agent/{self,health,servers}, which every agent answers for itself. A server also gets
// /v1/agent/members, /v1/status/{leader,peers} and /v1/regions.
Routes agent_routes(const Ref<AgentInfo>& agent);

}  // namespace berth::api
