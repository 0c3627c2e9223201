#include "base/base64.hpp"
#include "cli/agent_self.hpp"
#include "cli/commands.hpp"
#include "cli/local_files.hpp"
#include "cli/session.hpp"

// What one agent says of itself and of its configuration.
namespace berth::cli {
namespace {

Result<int> show_agent_info(Session& session) {
  const auto self = session.api().fetch<AgentSelf>(Target("/v1/agent/self"));
  if (!self) return self.error();
  if (session.arguments().on("json")) {
    // The API's keys are in lower case here, but templates know them as .Config, .Member and .Stats.
    session.output().json(session.arguments().given("t") ? to_json(self->value) : self->json);
    return exit_success;
  }
  std::vector<std::string> lines;
  for (const auto& [part, facts] : self->value.stats) {
    lines.push_back(part);
    for (const auto& [name, value] : facts) {
      lines.push_back(fmt::format("  {} = {}", name, value));
    }
  }
  session.output().say(join(lines, "\n"));
  return exit_success;
}

Result<int> show_client_servers(Session& session) {
  if (!session.arguments().on("servers")) return invalid("say what to show, with -servers");
  const auto servers = decode<StringList>(session.api().get(Target("/v1/agent/servers")));
  if (!servers) return servers.error();
  if (!servers->empty()) session.output().say(join(*servers, "\n"));
  return exit_success;
}

Result<int> show_autopilot(Session& session) {
  const auto settings =
      decode<Map<RawJson>>(session.api().get(Target("/v1/operator/autopilot/configuration")));
  if (!settings) return settings.error();
  for (const auto& [name, value] : *settings) {
    session.output().say(fmt::format("{} = {}", name, replace_all(value.text, "\"", "")));
  }
  return exit_success;
}

Result<int> generate_gossip_key(const Arguments& /*arguments*/, Console& console) {
  constexpr size_t key_bytes = 32;
  const Result<std::string> key = LocalEnvironment({}, "").random_bytes(key_bytes);
  if (!key) return key.error();
  console.write(Stream::out, base64_encode(*key) + "\n");
  return exit_success;
}

}  // namespace

std::vector<Command> agent_info_commands() {
  return {
      with_session(
          show_agent_info,
          {.name = "agent-info",
           .summary = "Show an agent's role and state",
           .description = "Shows the version of the agent at -address, a server's leader, and a "
                          "client's node and servers. -json adds its configuration, without secrets.",
           .flags = {json_flag, template_flag},
           .examples = {"berth agent-info"}}),
      with_session(show_client_servers,
                   {.name = "node config",
                    .summary = "List the servers that a client knows",
                    .description = "Asks the client at -address.",
                    .flags = {{"servers", "", "List their RPC addresses."},
                              {.name = "update-servers",
                               .refusal = "a client learns its servers from its configuration and from the "
                                          "cluster"}},
                    .examples = {"berth node config -servers"}}),
      with_session(
          show_autopilot,
          {.name = "operator autopilot get-config",
           .summary = "Show when failed servers are removed",
           .description = "Shows a server's autopilot block. Only CleanupDeadServers and "
                          "MinQuorum have an effect. They are changed in the servers' configuration.",
           .examples = {"berth operator autopilot get-config"}}),
      {.name = "operator gossip keyring generate",
       .summary = "Make a key for server.encrypt",
       .description = "Prints 32 random bytes in Base64. Servers that share the key admit only each other.",
       .examples = {"berth operator gossip keyring generate"},
       .action = generate_gossip_key},
  };
}

}  // namespace berth::cli
