#pragma once

#include "runtime/exchange.hpp"

namespace berth::bench {

// Answers a server's call to the CSI controller: whatever it asks for is done at once.
void answer_as_controller(const Request& request, const std::shared_ptr<Responder>& responder);

}  // namespace berth::bench
