#pragma once

#include <map>
#include <string_view>

#include "acl/rules.hpp"

// The words of the policy language. Every list of capabilities has spaces between them.
namespace berth::acl {

struct Vocabulary {
  std::map<std::string_view, std::string_view> policies;  // What each value of `policy` is short for.
  std::string_view capabilities;                          // What `capabilities` may hold.
  std::map<std::string_view, std::string_view> implied;   // What comes with a capability.
};

// By the type of a rule's block, "path" included. Null for any other.
const Vocabulary* vocabulary_of(std::string_view block_type);

// The capabilities of the list, and all that come with them.
Capabilities spell_out(const Vocabulary& vocabulary, std::string_view list);

}  // namespace berth::acl
