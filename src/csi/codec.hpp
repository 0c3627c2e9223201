#pragma once

#include <string>
#include <string_view>

#include "csi/plugin.hpp"

// Calls and their outcomes as JSON, for the way between agents. The text holds the calls' secrets.
namespace berth::csi {

std::string encode_call(const Call& call);
Result<Call> decode_call(std::string_view text);

std::string encode_outcome(const Outcome<Reply>& outcome);
// `rpc` is that of the call, which tells the type of its reply.
Result<Outcome<Reply>> decode_outcome(std::string_view rpc, std::string_view text);

}  // namespace berth::csi
