#pragma once

#include <memory>
#include <vector>

#include "etcd/endpoint.hpp"
#include "net/event_loop.hpp"
#include "replication/etcd.hpp"

namespace berth::etcd {

// With several endpoints, it is whichever member answers. End every subscription before destroying it.
std::unique_ptr<replication::EtcdMember> make_client(net::EventLoop& loop, std::vector<Endpoint> endpoints);

}  // namespace berth::etcd
