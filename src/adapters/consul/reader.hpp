#pragma once

#include <memory>

#include "client/consul_reader.hpp"
#include "consul/connection.hpp"

namespace berth::consul {

struct ReaderOptions {
  bool uses_token = false;  // The agent's, which may allow more than every job should have.
  Duration block_time = 5min;
  Duration max_stale = Duration::max();  // How far behind its leader a server may be. Zero asks the leader.
};

Result<std::unique_ptr<client::ConsulReader>> make_reader(net::EventLoop& loop, Connection connection,
                                                          const ReaderOptions& options);

}  // namespace berth::consul
