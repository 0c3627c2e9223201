#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace berth::peers {

// What a server tells the others of itself.
struct Card {
  std::string id;
  std::string name;
  std::string region;
  std::string datacenter;
  std::string version;
  std::string address;  // Of its serf port.
  std::string rpc_address;
  int expect = 0;  // Its bootstrap_expect.
  bool has_external_etcd = false;
  bool has_acls = false;

  std::string cluster;        // Empty until it has founded or joined one.
  bool has_database = false;  // The state that it holds is in SQLite.
  bool admits = false;        // Newcomers to its cluster should ask it.
  bool has_majority = false;  // Its etcd member runs, votes and knows a leader.
  bool leads = false;
  bool is_caught_up = false;  // It has the state, and follows the leader or is it.
  std::string backs;          // While it has no cluster: the server that it wants to found one.
  bool operator==(const Card&) const = default;
};
BOOST_DESCRIBE_STRUCT(Card, (),
                      (id, name, region, datacenter, version, address, rpc_address, expect, has_external_etcd,
                       has_acls, cluster, has_database, admits, has_majority, leads, is_caught_up, backs))

struct Peer {
  Card card;
  bool is_alive = false;
  Duration silence{};  // Since it last answered, or was first heard of.
  std::string twin;    // The address at which it reaches another server that has this one's ID.
};

// What every member is told when it is admitted.
struct Charter {
  std::string cluster;
  int size = 0;            // The state is not written before this many servers can hold it.
  std::string importer;    // The server whose database the cluster begins with, if any.
  std::string key_digest;  // Of the wrapping key.
  bool is_external = false;
  bool operator==(const Charter&) const = default;
};
BOOST_DESCRIBE_STRUCT(Charter, (), (cluster, size, importer, key_digest, is_external))

inline constexpr int record_format = 1;

// What a server keeps on its disk about its place among the others.
struct Record {
  int format = record_format;
  std::string id;
  std::string address;  // At which its member last ran.
  std::string member;   // The ID in its member's data, once known.
  Charter charter;
  bool is_founding = false;  // It has made the charter, and etcd has yet to confirm it.
  bool is_moving = false;    // It has stopped serving from its database, which etcd may have taken over.
  std::vector<Card> peers;   // To find them again.
  bool operator==(const Record&) const = default;
};
BOOST_DESCRIBE_STRUCT(Record, (), (format, id, address, member, charter, is_founding, is_moving, peers))

}  // namespace berth::peers
