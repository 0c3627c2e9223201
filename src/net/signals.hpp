#pragma once

#include <functional>

#include "runtime/lifetime.hpp"
#include "runtime/poller.hpp"

namespace berth::net {

// Handlers, not masks or SIG_IGN, which tasks would inherit.
Subscription catch_signal(Poller& poller, int signal, std::function<void()> callback);

// Lets a write to a closed peer, or past the file size limit, fail with an error instead of killing.
void defuse_write_signals();

}  // namespace berth::net
