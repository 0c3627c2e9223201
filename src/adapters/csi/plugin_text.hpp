#pragma once

#include <string>
#include <string_view>

#include "csi/calls.hpp"

// Makes what a plugin says fit to be stored and shown.
namespace berth::csi_grpc {

// With U+FFFD for each byte that is not valid.
std::string as_utf8(std::string_view bytes);

// Keeps both ends of a text of more than 1 KiB, since a chain of errors names its cause last.
std::string shortened(std::string_view text);

// A plugin's message about `call`: without the call's secrets and mount flags, valid, and short.
std::string presentable(std::string_view message, const csi::Call& call);

}  // namespace berth::csi_grpc
