#pragma once

#include <string>
#include <vector>

#include "agent/settings.hpp"
#include "etcd/endpoint.hpp"
#include "peers/settings.hpp"

// From the configuration to a server's place among the others.
namespace berth::agent {

peers::Settings peer_settings(const Plan& plan);

// With no state yet, it waits for others in place of beginning a cluster by itself.
bool expects_peers(const Plan& plan);

// Whether a server that is alone opens its serf port, by which the cluster can grow while it runs. Not where
// that would be a way around its ACLs.
bool welcomes_peers(const Plan& plan);

// Under server.encrypt.
peers::Signer peer_signer(const config::ServerConfig& server);

// None where the servers run their own members.
Result<std::vector<etcd::Endpoint>> external_endpoints(const config::Etcd& block);

}  // namespace berth::agent
