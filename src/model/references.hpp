#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/task.hpp"

// The ${...} that a job leaves for the node to resolve.
namespace berth {

struct TemplatePiece {
  enum class Kind : uint8_t {
    literal,
    reference,   // ${NAME}, whose `text` is NAME.
    expression,  // Anything more, with all that follows it: only HCL's parser can tell where it ends.
  };

  Kind kind = Kind::literal;
  std::string_view text;
  size_t length = 0;  // Of the piece as it is written.
};

// `text` is not empty.
TemplatePiece first_piece(std::string_view text);

// NAME if `text` begins with ${NAME}, and "" otherwise.
std::string_view leading_reference(std::string_view text);

bool is_node_variable(std::string_view name);

struct NodeNeed {
  std::string variable;  // As in "meta.rack".
  std::string field;     // The first that uses it, as in "config.dns_servers[0]".
  bool operator==(const NodeNeed&) const = default;
};

// The node's variables without which the task's driver config cannot be resolved. One that an expression
// uses is not among them, since the expression may have a fallback.
std::vector<NodeNeed> node_needs(const Task& task);

}  // namespace berth
