#pragma once

#include <optional>
#include <string_view>

#include "tmpl/heap.hpp"

namespace berth::tmpl {

// Thrown while parsing. `place` is a view into the template.
struct SyntaxError {
  std::string_view place;
  Failure failure;
};

[[noreturn]] void fail_at(std::string_view place, std::string_view message, std::string_view hint = "");

struct Token {
  enum class Form {
    end_of_file,
    text,
    open,   // The left delimiter.
    close,  // The right one.
    word,
    field,
    variable,
    dot,
    number,
    character,
    string,
    symbol,  // One of | ( ) , = :=
  };

  Form form = Form::end_of_file;
  std::string_view text;
  bool after_space = false;

  bool is(std::string_view spelling) const {
    return (form == Form::word || form == Form::symbol) && text == spelling;
  }
};

// Applies the trim markers and drops the comments. A copy is a cheap way to look ahead.
class Lexer {
 public:
  Lexer(std::string_view source, std::string_view left, std::string_view right)
      : rest_(source), left_(left), right_(right) {}

  Token next();

 private:
  Token next_outside();
  Token next_inside();
  std::optional<std::string_view> take_close();
  void skip_comment();

  std::string_view take(size_t length);
  std::string_view take_quoted();
  std::string_view take_name(size_t sigils);
  std::string_view take_number();
  size_t end_of_number(size_t at) const;

  std::string_view rest_;
  std::string_view left_;
  std::string_view right_;
  std::string_view opening_;  // The delimiter of the action that is open, if one is.
};

}  // namespace berth::tmpl
