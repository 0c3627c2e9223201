#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "model/members.hpp"

namespace berth::cli {
namespace {

constexpr Flag stale_flag{"stale", "", "Let the server that is asked answer, even without a leader."};

std::string tag_of(const Member& member, std::string_view name) {
  const auto tag = member.tags.find(name);
  return tag == member.tags.end() ? "" : tag->second;
}

Pairs member_record(const Member& member, const std::string& leader, bool verbose) {
  const std::string host = tag_of(member, "rpc_addr");
  const std::string port = tag_of(member, "port");
  const bool leads =
      member.status == "alive" && (leader == host + ":" + port || leader == "[" + host + "]:" + port);
  Pairs record = {{"Name", member.name},
                  {"Address", member.addr.value_or("")},
                  {"Port", std::to_string(member.port)},
                  {"Status", member.status},
                  {"Leader", true_or_false(leads)},
                  {"Raft Version", tag_of(member, "raft_vsn")},
                  {"Build", tag_of(member, "berth_build")},
                  {"Datacenter", tag_of(member, "dc")},
                  {"Region", tag_of(member, "region")}};
  std::vector<std::string> tags;
  for (const auto& [name, value] : member.tags) {
    tags.push_back(fmt::format("{}={}", name, value));
  }
  if (verbose) record.emplace_back("Tags", join(tags, ","));
  return record;
}

Result<int> list_server_members(Session& session) {
  const auto list = session.api().fetch<MemberList>(Target("/v1/agent/members"));
  if (!list) return list.error();
  if (session.arguments().on("json")) {
    session.output().json(to_json(list->value.members));
    return exit_success;
  }
  const auto leader = session.api().fetch<std::string>(Target("/v1/status/leader"));
  const bool verbose = session.arguments().on("verbose") || session.arguments().on("detailed");
  std::vector<Pairs> records;
  for (const Member& member : list->value.members) {
    records.push_back(member_record(member, leader ? leader->value : "", verbose));
  }
  session.output().say(table_of_records(records));
  if (!leader) return leader.error();
  return exit_success;
}

Result<int> join_to_servers(Session& session) {
  Target target("/v1/agent/join");
  for (const std::string& address : session.arguments().positional()) {
    target = target.with("address", address);
  }
  const auto reply = decode<JoinReply>(session.api().put(target, ""));
  if (!reply) return reply.error();
  if (reply->num_joined == 0) return failure("joined no server: {}", reply->error);
  session.output().say(fmt::format("Joined {} servers successfully", reply->num_joined));
  return exit_success;
}

Result<int> force_server_to_leave(Session& session) {
  const Target target = Target("/v1/agent/force-leave").with("node", session.operand(0));
  const auto reply = session.api().put(target.with_flag("prune", session.arguments().on("prune")), "");
  if (!reply) return reply.error();
  return exit_success;
}

Result<int> list_raft_peers(Session& session) {
  const auto configuration = session.api().fetch<RaftConfiguration>(
      Target("/v1/operator/raft/configuration").with_flag("stale", session.arguments().on("stale")));
  if (!configuration) return configuration.error();
  std::vector<Row> rows = {{"Node", "ID", "Address", "State", "Voter", "RaftProtocol"}};
  for (const RaftServer& server : configuration->value.servers) {
    rows.push_back({server.node, server.id, server.address, server.leader ? "leader" : "follower",
                    true_or_false(server.voter), server.raft_protocol});
  }
  session.output().say(table(rows));
  return exit_success;
}

Result<int> remove_raft_peer(Session& session) {
  const std::string id = session.arguments().text("peer-id");
  const std::string address = session.arguments().text("peer-address");
  if (id.empty() == address.empty()) return invalid("give either -peer-id or -peer-address");
  const auto reply =
      session.api().remove(Target("/v1/operator/raft/peer").with("id", id).with("address", address));
  if (!reply) return reply.error();
  session.output().say(
      fmt::format("Removed peer with {} {}", id.empty() ? "address" : "id", quote(id + address)));
  return exit_success;
}

Result<int> show_cluster_health(Session& session) {
  constexpr int unhealthy_status = 429;
  const Target target =
      Target("/v1/operator/autopilot/health").with_flag("stale", session.arguments().on("stale"));
  const Result<Response> response = session.api().exchange(session.api().request("GET", target), {});
  if (!response) return response.error();
  if (response->status != 200 && response->status != unhealthy_status) return refusal(*response);
  const Result<ClusterHealth> health = decode<ClusterHealth>(response->body);
  if (!health) return health.error();

  std::vector<Row> rows = {{"Node", "ID", "Address", "Status", "Leader", "Voter", "Healthy"}};
  for (const ServerHealth& server : health->servers) {
    rows.push_back({server.name, server.id, server.address, server.serf_status, true_or_false(server.leader),
                    true_or_false(server.voter), true_or_false(server.healthy)});
  }
  const Pairs summary = {{"Healthy", true_or_false(health->healthy)},
                         {"Failure Tolerance", std::to_string(health->failure_tolerance)}};
  session.arguments().on("json")
      ? session.output().json(response->body)
      : session.output().show({{"", key_values(summary)}, {"Servers", table(rows)}});
  return exit_success;
}

}  // namespace

std::vector<Command> server_commands() {
  return {
      with_session(
          list_server_members,
          {.name = "server members",
           .summary = "List the servers",
           .description = "Lists the servers that the agent knows: alive, failed, or left if it has no "
                          "vote any more. It fails, after the list, if there is no leader.",
           .flags =
               {verbose_flag, {"detailed", "", "The same as -verbose."}, json_flag, template_flag, ui_flag},
           .examples = {"berth server members"}}),
      with_session(join_to_servers,
                   {.name = "server join",
                    .operands = "<address>...",
                    .min_operands = 1,
                    .max_operands = any_number,
                    .summary = "Introduce a server to others",
                    .description = "Has the server at -address meet those at the given serf ports (4648 by "
                                   "default). One is enough, since it tells of the rest.",
                    .examples = {"berth server join 10.0.0.11"}}),
      with_session(
          force_server_to_leave,
          {.name = "server force-leave",
           .operands = "<name>",
           .min_operands = 1,
           .max_operands = 1,
           .summary = "Remove a failed server",
           .description = "Takes a server's vote away, so that the majority is counted without it. One "
                          "that still runs joins again by itself.",
           .flags = {{"prune", "", "Also take it off the list of members."}},
           .examples = {"berth server force-leave s3.global"}}),
      with_session(list_raft_peers, {.name = "operator raft list-peers",
                                     .summary = "List the servers that hold the state",
                                     .description = "Lists the servers that vote or are catching up.",
                                     .flags = {stale_flag},
                                     .examples = {"berth operator raft list-peers -stale"}}),
      with_session(
          remove_raft_peer,
          {.name = "operator raft remove-peer",
           .summary = "Remove a server by its ID",
           .description = "Does what \"server force-leave\" does, for a server that list-peers shows.",
           .flags = {{"peer-id", "id", "The server's ID."},
                     {"peer-address", "host:port", "Its RPC address, in place of the ID."}},
           .examples = {"berth operator raft remove-peer -peer-id 5d1c7a02-3e6b-48f0-9a47-c20b8e91f6d3"}}),
      with_session(
          show_cluster_health,
          {.name = "operator autopilot health",
           .summary = "Show whether all servers are well",
           .description = "Shows which servers are alive and have caught up, and how many more could fail.",
           .flags = {stale_flag, json_flag},
           .examples = {"berth operator autopilot health"}}),
  };
}

}  // namespace berth::cli
