#pragma once

#include <memory>

#include "client/prober.hpp"
#include "net/event_loop.hpp"

namespace berth::probes {

// HTTP, TCP and gRPC checks on the event loop. It must outlive the probes that it starts.
std::unique_ptr<client::Prober> make_prober(net::EventLoop& loop);

}  // namespace berth::probes
