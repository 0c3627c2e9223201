#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/members.hpp"
#include "peers/directory.hpp"

// The servers, in the shapes that Nomad's gossip and Raft give them.
namespace berth::api {

Member member_of(const peers::Listing& server);
RaftConfiguration raft_configuration_of(const std::vector<peers::Listing>& servers);
ClusterHealth health_of(const std::vector<peers::Listing>& servers);

// As in "s1.global".
std::string member_name(const peers::Card& card);
// By its ID or its name, with or without the region. Of namesakes, one that is not alive comes first.
const peers::Listing* find_server(const std::vector<peers::Listing>& servers, const std::string& wanted);

}  // namespace berth::api
