#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command_table.hpp"

namespace berth::cli {

struct Suggestion {
  std::string word;
  std::string description;  // May be empty.
};

// A question for the agent: which IDs start so?
struct IdSearch {
  std::string_view context;  // As the search API calls it. Empty if there is nothing to ask.
  std::string prefix;
  std::string lead;     // What comes before the ID in its word, as "-namespace=" does.
  Arguments arguments;  // The flags so far, which may name the agent, a token or a namespace.
};

struct Completion {
  std::vector<Suggestion> suggestions;
  IdSearch search;
  bool wants_files = false;
};

// `typed` are the whole words after "berth", and `begun` is the one at the cursor.
Completion complete_word(const CommandTable& table, std::span<const std::string> typed,
                         std::string_view begun);

}  // namespace berth::cli
