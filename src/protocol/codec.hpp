#pragma once

#include <optional>
#include <string>

#include "protocol/frame.hpp"
#include "protocol/messages.hpp"

namespace berth::protocol {

std::string encode(const Message& message);

// Nothing for a name that this release does not know.
Result<std::optional<Message>> decode(const Frame& frame);

}  // namespace berth::protocol
