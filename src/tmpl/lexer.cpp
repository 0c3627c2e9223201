#include "tmpl/lexer.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

constexpr std::string_view blanks = " \t\r\n";

bool is_one_of_at(std::string_view text, size_t at, std::string_view choices) {
  return at < text.size() && choices.find(text[at]) != std::string_view::npos;
}

bool starts_with_trim_marker(std::string_view text) {
  return text.starts_with('-') && is_one_of_at(text, 1, blanks);
}

// The length of the letters, digits and underscores that `text` starts with.
size_t length_of_name(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const CodePoint point = first_code_point(text.substr(length));
    if (point.code != '_' && !is_letter(point.code) && !is_digit(point.code)) break;
    length += point.length;
  }
  return length;
}

}  // namespace

void fail_at(std::string_view place, std::string_view message, std::string_view hint) {
  throw SyntaxError{place, {std::string(message), std::string(hint)}};
}

Token Lexer::next() {
  return opening_.empty() ? next_outside() : next_inside();
}

std::string_view Lexer::take(size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  return taken;
}

Token Lexer::next_outside() {
  while (rest_.starts_with(left_)) {
    opening_ = take(left_.size());
    if (starts_with_trim_marker(rest_)) take(2);
    if (!rest_.starts_with("/*")) return {Token::Form::open, opening_};
    skip_comment();
  }
  if (rest_.empty()) return {Token::Form::end_of_file, rest_};
  std::string_view text = take(find_text(rest_, left_));
  if (!rest_.empty() && starts_with_trim_marker(rest_.substr(left_.size()))) {
    text = text.substr(0, text.find_last_not_of(blanks) + 1);
  }
  return {Token::Form::text, text};
}

void Lexer::skip_comment() {
  const size_t end = rest_.find("*/", 2);
  if (end == std::string_view::npos) fail_at(opening_, "this comment is never closed");
  take(end + 2);
  if (!take_close()) fail_at(rest_, fmt::format("a comment must be followed at once by {}", quote(right_)));
}

std::optional<std::string_view> Lexer::take_close() {
  const bool trims =
      is_one_of_at(rest_, 0, blanks) && is_one_of_at(rest_, 1, "-") && rest_.substr(2).starts_with(right_);
  if (!trims && !rest_.starts_with(right_)) return std::nullopt;
  if (trims) take(2);
  const std::string_view delimiter = take(right_.size());
  if (trims) take(rest_.find_first_not_of(blanks));
  opening_ = {};
  return delimiter;
}

Token Lexer::next_inside() {
  using enum Token::Form;
  if (const auto delimiter = take_close()) return {close, *delimiter};
  const size_t blank_count = std::min(rest_.find_first_not_of(blanks), rest_.size());
  const bool spaced = blank_count > 0;
  if (spaced) {
    take(blank_count - 1);  // The last may belong to a trim marker.
    if (const auto delimiter = take_close()) return {close, *delimiter};
    take(1);
    if (const auto delimiter = take_close()) return {close, *delimiter};
  }
  if (rest_.empty())
    fail_at(opening_, "this action is never closed", fmt::format("end it with {}", quote(right_)));
  const char first = rest_.front();
  if (rest_.starts_with(":=")) return {symbol, take(2), spaced};
  if (is_one_of_at(rest_, 0, "|(),=")) return {symbol, take(1), spaced};
  if (is_one_of_at(rest_, 0, "\"`'")) return {first == '\'' ? character : string, take_quoted(), spaced};
  if (first == '$') return {variable, take_name(1), spaced};
  if (first == '.' && !is_one_of_at(rest_, 1, "0123456789")) {
    const std::string_view name = take_name(1);
    return {name.size() == 1 ? dot : field, name, spaced};
  }
  if (is_one_of_at(rest_, 0, "+-.0123456789")) return {number, take_number(), spaced};
  if (length_of_name(rest_) > 0) return {word, take_name(0), spaced};
  fail_at(rest_,
          fmt::format("unexpected {} in an action", quote(rest_.substr(0, first_code_point(rest_).length))));
}

std::string_view Lexer::take_quoted() {
  const char mark = rest_.front();
  const bool is_raw = mark == '`';
  for (size_t at = 1; at < rest_.size() && (is_raw || rest_[at] != '\n'); ++at) {
    if (rest_[at] == mark) return take(at + 1);
    if (!is_raw && rest_[at] == '\\' && !is_one_of_at(rest_, at + 1, "\n")) ++at;
  }
  fail_at(rest_, "this quote is never closed");
}

std::string_view Lexer::take_name(size_t sigils) {
  const std::string_view name = take(sigils + length_of_name(rest_.substr(sigils)));
  if (rest_.empty() || is_one_of_at(rest_, 0, " \t\r\n.,|:()") || rest_.starts_with(right_)) return name;
  const bool has_dash = rest_.starts_with('-') && name.starts_with('.');
  fail_at(rest_,
          fmt::format("unexpected {} after {}", quote(rest_.substr(0, first_code_point(rest_).length)),
                      quote(name)),
          has_dash ? R"(for a key with a dash, write index . "the-key")" : "");
}

size_t Lexer::end_of_number(size_t at) const {
  const auto accept = [&](std::string_view choices) {
    const bool found = is_one_of_at(rest_, at, choices);
    at += found ? 1 : 0;
    return found;
  };
  const auto skip = [&](std::string_view choices) {
    at = std::min(rest_.find_first_not_of(choices, at), rest_.size());
  };
  constexpr std::string_view decimal = "0123456789_";
  accept("+-");
  const bool has_prefix = accept("0") && accept("xXoObB");
  const bool is_hex = has_prefix && is_one_of_at(rest_, at - 1, "xX");
  const std::string_view digits = is_hex ? "0123456789abcdefABCDEF_" : decimal;
  skip(digits);
  if (accept(".")) skip(digits);
  if (accept(is_hex ? "pP" : "eE")) {
    accept("+-");
    skip(decimal);
  }
  return at + length_of_name(rest_.substr(at));
}

std::string_view Lexer::take_number() {
  const size_t end = end_of_number(0);
  return take(is_one_of_at(rest_, end, "+-") ? end_of_number(end) : end);
}

}  // namespace berth::tmpl
