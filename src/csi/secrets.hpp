#pragma once

#include <set>
#include <string>
#include <string_view>

#include "csi/calls.hpp"

// Keeps what a plugin was told in confidence out of what it says.
namespace berth::csi {

using Secrets = std::set<std::string>;

// The call's secrets and mount flags, in each form in which a plugin might repeat them.
Secrets secrets_in(const Call& call);

// With "[REDACTED]" in their place.
std::string redact(std::string_view text, const Secrets& secrets);

}  // namespace berth::csi
