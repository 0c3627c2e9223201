#include "hcl/runtime_references.hpp"

#include <memory>
#include <set>

namespace berth::hcl {
namespace {

class TokenRow {
 public:
  explicit TokenRow(std::span<const Token> tokens) : tokens_(tokens) {}

  // Both take any position.
  std::string_view text(size_t at) const { return at < tokens_.size() ? tokens_[at].text : ""; }
  bool is(size_t at, TokenKind kind) const { return at < tokens_.size() && tokens_[at].kind == kind; }

  // Keywords, and every name that a scope anywhere in the file defines.
  std::set<std::string_view> bound_names() const {
    std::set<std::string_view> names = {"var", "local", "for", "in", "if"};
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (!is(at, TokenKind::name)) continue;
      if (text(at) == "for") names.insert({text(at + 1), text(at + 2) == "," ? text(at + 3) : ""});
      if (text(at) == "dynamic" || text(at) == "iterator") names.insert(text(at + 2));
    }
    return names;
  }

  // Past the steps such as .name, [0] and ["key"] that start here.
  size_t end_of_steps(size_t at) const {
    while (true) {
      if (is(at, TokenKind::symbol) && text(at) == "." &&
          (is(at + 1, TokenKind::name) || is(at + 1, TokenKind::number))) {
        at += 2;
      } else if (is(at, TokenKind::opening) && text(at) == "[" && is(at + 1, TokenKind::number) &&
                 text(at + 2) == "]") {
        at += 3;
      } else if (is(at, TokenKind::opening) && text(at) == "[" && text(at + 1) == "\"" &&
                 text(at + 3) == "\"" && text(at + 4) == "]") {
        at += 5;
      } else {
        return at;
      }
    }
  }

  Token joined(TokenKind kind, size_t first, size_t last) const {
    return {kind, {text(first).data(), std::to_address(text(last).end())}};
  }

 private:
  std::span<const Token> tokens_;
};

}  // namespace

std::vector<Token> with_references_joined(std::span<const Token> tokens) {
  const TokenRow row(tokens);
  const std::set<std::string_view> bound = row.bound_names();
  std::vector<Token> result;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view before = at > 0 ? row.text(at - 1) : "";
    if (!row.is(at, TokenKind::name) || before == "." || bound.contains(row.text(at))) {
      result.push_back(tokens[at]);
      continue;
    }
    const size_t end = row.end_of_steps(at + 1);
    if (before == "${" && row.is(end, TokenKind::sequence_closing)) {
      result.back() = row.joined(TokenKind::text, at - 1, end);
      at = end;
    } else {
      result.push_back(row.joined(TokenKind::name, at, end - 1));
      at = end - 1;
    }
  }
  return result;
}

}  // namespace berth::hcl
