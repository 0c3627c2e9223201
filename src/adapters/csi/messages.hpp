#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "csi/plugin.hpp"

// Calls and replies as gRPC carries them. Decoding skips what it does not know, and yields valid UTF-8.
namespace berth::csi_grpc {

// "/csi.v1.Node/NodeStageVolume".
std::string method_of(const csi::Call& call);

std::string encode_request(const csi::Call& call);
csi::Outcome<csi::Call> decode_request(std::string_view method, std::string_view bytes);

// The reply must be of the type that the call names.
std::string encode_reply(const csi::Call& call, const csi::Reply& reply);
std::optional<csi::Reply> decode_reply(const csi::Call& call, std::string_view bytes);

}  // namespace berth::csi_grpc
