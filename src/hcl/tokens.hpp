#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The parsers read characters. Only the formatter needs tokens, with the comments and line ends among them.
namespace berth::hcl {

enum class TokenKind : uint8_t {
  name,
  number,
  symbol,  // An operator or a separator.
  opening,
  closing,
  text_opening,  // A quote, or a heredoc's first line.
  text,
  text_closing,
  sequence_opening,  // "${" or "%{", perhaps with "~".
  sequence_closing,
  comment,  // One that runs to the end of its line includes that.
  line_end,
};

struct Token {
  TokenKind kind;
  std::string_view text;
  bool operator==(const Token&) const = default;
};

// All of `text` but the blanks between tokens. Any text is safe, but only HCL2 that parses gives sense.
std::vector<Token> tokenize(std::string_view text);

}  // namespace berth::hcl
