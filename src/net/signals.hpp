#pragma once

#include <functional>

#include "runtime/lifetime.hpp"
#include "runtime/poller.hpp"

namespace berth::net {

// Handlers, not masks or SIG_IGN, which tasks would inherit.
Subscription catch_signal(Poller& poller, int signal, std::function<void()> callback);
void defuse_sigpipe();

}  // namespace berth::net
