#include "hcl/tokens.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/utf8.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : rest_(text) {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      const Within within = open_.empty() ? Within::braces : open_.back().within;
      if (within == Within::quotes) {
        read_quoted();
      } else if (within == Within::heredoc) {
        read_heredoc();
      } else {
        read_code();
      }
    }
    return std::move(tokens_);
  }

 private:
  enum class Within : uint8_t { braces, sequence, quotes, heredoc };

  struct Level {
    Within within;
    std::string_view marker;  // Of a heredoc.
  };

  void emit(TokenKind kind, size_t length) {
    tokens_.push_back({kind, rest_.substr(0, length)});
    rest_.remove_prefix(tokens_.back().text.size());
  }

  void enter(TokenKind kind, size_t length, Level level) {
    emit(kind, length);
    open_.push_back(level);
  }

  void leave(TokenKind kind, size_t length) {
    emit(kind, length);
    if (!open_.empty()) open_.pop_back();
  }

  char at(size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }

  size_t through(std::string_view end, size_t from = 0) const {
    const size_t found = rest_.find(end, from);
    return found == std::string_view::npos ? rest_.size() : found + end.size();
  }

  size_t name_end(size_t offset) const {
    while (offset < rest_.size()) {
      const CodePoint point = first_code_point(rest_.substr(offset));
      if (!continues_identifier(point.code)) break;
      offset += point.length;
    }
    return offset;
  }

  size_t digits_end(size_t offset) const {
    return std::min(rest_.find_first_not_of("0123456789", offset), rest_.size());
  }

  size_t number_end() const {
    size_t end = digits_end(0);
    if (at(end) == '.' && is_digit(at(end + 1))) end = digits_end(end + 1);
    if (at(end) != 'e' && at(end) != 'E') return end;
    const size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
    return is_digit(at(exponent)) ? digits_end(exponent) : end;
  }

  size_t symbol_end() const {
    constexpr std::array<std::string_view, 9> long_ones{
        "...", "==", "!=", "<=", ">=", "&&", "||", "=>", "::"};
    const auto* found = std::ranges::find_if(long_ones, [this](auto one) { return rest_.starts_with(one); });
    return found == long_ones.end() ? first_code_point(rest_).length : found->size();
  }

  void read_code() {
    const char first = rest_.front();
    const bool in_sequence = !open_.empty() && open_.back().within == Within::sequence;
    if (first == ' ' || first == '\t') return rest_.remove_prefix(1);
    if (first == '\n' || rest_.starts_with("\r\n")) return emit(TokenKind::line_end, through("\n"));
    if (first == '#' || rest_.starts_with("//")) return emit(TokenKind::comment, through("\n"));
    if (rest_.starts_with("/*")) return emit(TokenKind::comment, through("*/", 2));
    if (first == '"') return enter(TokenKind::text_opening, 1, {Within::quotes});
    if (rest_.starts_with("<<")) return open_heredoc();
    if (in_sequence && (first == '}' || rest_.starts_with("~}")))
      return leave(TokenKind::sequence_closing, through("}"));
    if (first == '{') return enter(TokenKind::opening, 1, {Within::braces});
    if (first == '}') return leave(TokenKind::closing, 1);
    if (first == '(' || first == '[') return emit(TokenKind::opening, 1);
    if (first == ')' || first == ']') return emit(TokenKind::closing, 1);
    if (is_digit(first)) return emit(TokenKind::number, number_end());
    const CodePoint point = first_code_point(rest_);
    if (starts_identifier(point.code)) return emit(TokenKind::name, name_end(point.length));
    emit(TokenKind::symbol, symbol_end());
  }

  void open_heredoc() {
    const size_t begin = at(2) == '-' ? 3 : 2;
    enter(TokenKind::text_opening, through("\n"),
          {Within::heredoc, rest_.substr(begin, name_end(begin) - begin)});
  }

  bool starts_sequence(size_t offset) const {
    return (at(offset) == '$' || at(offset) == '%') && at(offset + 1) == '{';
  }

  // Opens a sequence, or takes text up to the next one, the closing quote or the end of the line.
  void read_text(bool quoted) {
    if (starts_sequence(0))
      return enter(TokenKind::sequence_opening, at(2) == '~' ? 3 : 2, {Within::sequence});
    size_t end = 0;
    while (end < rest_.size() && !starts_sequence(end) && !(quoted && at(end) == '"')) {
      if (at(end) == '\n') return emit(TokenKind::text, end + 1);
      if (at(end) == at(end + 1) && starts_sequence(end + 1)) {
        end += 3;
      } else {
        end += quoted && at(end) == '\\' ? 2 : 1;
      }
    }
    emit(TokenKind::text, end);
  }

  void read_quoted() { rest_.front() == '"' ? leave(TokenKind::text_closing, 1) : read_text(true); }

  void read_heredoc() {
    if (!tokens_.back().text.ends_with('\n')) return read_text(false);
    std::string_view line = rest_.substr(0, rest_.find('\n'));
    if (line.ends_with('\r')) line.remove_suffix(1);
    const bool ends = !line.empty() && trim_trailing_space(trim_leading_space(line)) == open_.back().marker;
    ends ? leave(TokenKind::text_closing, line.size()) : read_text(false);
  }

  std::string_view rest_;
  std::vector<Level> open_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  return Tokenizer(text).run();
}

}  // namespace berth::hcl
