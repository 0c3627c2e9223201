#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "peers/directory.hpp"

namespace berth::api {

struct ClientState {
  std::string node_id;
  std::vector<std::string> known_servers;
  bool connected = false;
};

struct AgentInfo {
  RawJson config;                                    // Without secrets.
  RawJson ui;                                        // Stands in for the config's block of that name.
  std::function<const peers::Directory&()> servers;  // Empty if the agent is no server.
  std::function<ClientState()> client;               // Empty if the agent is no client.
};

// /v1/agent/{self,health,servers}, which every agent answers for itself.
Routes agent_routes(const Ref<AgentInfo>& agent);

}  // namespace berth::api
