#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

// What the API tells of the servers.
namespace berth {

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

struct MemberList {
  std::string server_name;
  std::string server_region;
  std::string server_dc;
  std::vector<Member> members;
};
BOOST_DESCRIBE_STRUCT(MemberList, (), (server_name, server_region, server_dc, members))
BERTH_FIELD(MemberList, server_dc, .wire = "ServerDC")

struct JoinReply {
  int num_joined = 0;
  std::string error;
};
BOOST_DESCRIBE_STRUCT(JoinReply, (), (num_joined, error))
BERTH_FIELD(JoinReply, num_joined, .wire = "num_joined")
BERTH_FIELD(JoinReply, error, .wire = "error")

struct RaftServer {
  std::string id;
  std::string node;
  std::string address;
  bool leader = false;
  bool voter = false;
  std::string raft_protocol = "3";
};
BOOST_DESCRIBE_STRUCT(RaftServer, (), (id, node, address, leader, voter, raft_protocol))

struct RaftConfiguration {
  std::vector<RaftServer> servers;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(RaftConfiguration, (), (servers, index))

struct ServerHealth {
  std::string id;
  std::string name;
  std::string address;
  std::string serf_status;
  std::string version;
  bool leader = false;
  std::string last_contact;
  bool healthy = false;
  bool voter = false;
};
BOOST_DESCRIBE_STRUCT(ServerHealth, (),
                      (id, name, address, serf_status, version, leader, last_contact, healthy, voter))

struct ClusterHealth {
  bool healthy = false;
  int failure_tolerance = 0;
  std::vector<ServerHealth> servers;
  std::string leader;
  std::vector<std::string> voters;
};
BOOST_DESCRIBE_STRUCT(ClusterHealth, (), (healthy, failure_tolerance, servers, leader, voters))

}  // namespace berth
