#pragma once

#include <memory>

#include "client/task_sockets.hpp"
#include "net/event_loop.hpp"
#include "runtime/exchange.hpp"

namespace berth::agent {

std::unique_ptr<client::TaskSockets> make_task_sockets(net::EventLoop& loop, Handler handler);

}  // namespace berth::agent
