#include "cli/node_choice.hpp"

#include "cli/agent_self.hpp"

namespace berth::cli {

bool names_a_node(const Session& session) {
  return session.arguments().on("self") || !session.arguments().positional().empty();
}

Result<std::string> node_prefix(const Session& session) {
  if (!names_a_node(session)) return invalid("name a node, or use -self");
  if (!session.arguments().on("self")) return session.operand(0);
  if (!session.arguments().positional().empty()) return invalid("-self cannot be used with a node's ID");
  auto self = decode<AgentSelf>(session.api().get(Target("/v1/agent/self")));
  if (!self) return self.error();
  std::string id = self->stats["client"]["node_id"];
  if (id.empty()) return invalid("-self needs a client's address, and this agent is only a server");
  return id;
}

}  // namespace berth::cli
