#pragma once

#include <optional>
#include <utility>

#include "csi/plugin.hpp"
#include "net/event_loop.hpp"

namespace berth::testing {

// Runs the loop until the plugin has answered.
template <class Request>
csi::Outcome<typename Request::Reply> await_reply(net::EventLoop& loop, csi::Plugin& plugin, Request request,
                                                  Duration deadline = 60s) {
  std::optional<csi::Outcome<typename Request::Reply>> result;
  csi::ask(plugin, std::move(request), deadline, [&](const auto& outcome) {
    result = outcome;
    loop.stop();
  });
  while (!result)
    loop.run();
  return *result;
}

}  // namespace berth::testing
