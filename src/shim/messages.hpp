#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shim/descriptor.hpp"

// Short messages with descriptors attached, over a SOCK_SEQPACKET socket. Neither call blocks.
namespace berth::shim {

struct Message {
  std::string text;
  std::vector<Descriptor> files;  // At most three.
};

bool send_message(const Descriptor& socket, const Message& message);

// If there is none, errno is EAGAIN for as long as one may still come.
std::optional<Message> receive_message(const Descriptor& socket);

}  // namespace berth::shim
