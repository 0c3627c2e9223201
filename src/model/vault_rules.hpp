#pragma once

#include <string_view>

// What nodes say of their Vault, and of what they can give tasks.
namespace berth {

// Set once Vault has answered, and kept while it is sealed or away.
inline constexpr const char* vault_version_attribute = "vault.version";
// A node without it would start a task without its templates and tokens.
inline constexpr const char* templates_attribute = "berth.templates";

inline constexpr std::string_view vault_is_absent =
    "Vault is absent: enable it in the node's vault block, with an address that answers";

}  // namespace berth
