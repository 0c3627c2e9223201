#include <algorithm>

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "hcl/function.hpp"

// Written out by hand because a job changes, and so restarts, if one byte differs from Nomad's layout:
// strings are quoted and folded after 80 columns, or are literal blocks if they have several lines.
namespace berth::hcl {
namespace {

constexpr size_t fold_after_column = 80;
constexpr size_t longest_simple_key = 128;

bool is_line_break(char32_t code) {
  return code == '\n' || code == '\r' || code == 0x85 || code == 0x2028 || code == 0x2029;
}

bool is_printable(char32_t code) {
  return code == '\n' || (code >= ' ' && code <= '~') || (code >= 0xa0 && code <= 0xfffd && code != 0xfeff);
}

std::u32string code_points_of(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    codes += point.code;
    text.remove_prefix(point.length);
  }
  return codes;
}

bool suits_literal_block(const std::u32string& text) {
  const auto space_before_break = [](char32_t one, char32_t next) {
    return one == ' ' && is_line_break(next);
  };
  return text.find('\n') != std::u32string::npos && text.back() != ' ' &&
         std::ranges::all_of(text, is_printable) &&
         std::ranges::adjacent_find(text, space_before_break) == text.end();
}

std::string escape(char32_t code) {
  constexpr std::u32string_view special(U"\0\a\b\t\n\v\f\r\x1b\"\\\x85\u2028\u2029", 14);
  constexpr std::string_view letters = "0abtnvfre\"\\NLP";
  if (const size_t known = special.find(code); known != std::u32string_view::npos)
    return {'\\', letters[known]};
  const auto number = static_cast<uint32_t>(code);
  if (number <= 0xff) return fmt::format("\\x{:02X}", number);
  return number <= 0xffff ? fmt::format("\\u{:04X}", number) : fmt::format("\\U{:08X}", number);
}

class YamlWriter {
 public:
  explicit YamlWriter(Call& call) : call_(call) {}

  std::string document(const Value& value) {
    node(value, Place::root, 0);
    if (column_ > 0) write("\n");
    if (!value.is_string() && !value.is_sequence() && !value.is_mapping()) write("...\n");
    return std::move(text_);
  }

 private:
  // A collection may begin on the line of a "-", "?" or lone ":", but not on that of a simple key.
  enum class Place { root, after_indicator, after_key };

  void write(std::string_view ascii) {
    call_.append(text_, ascii);
    column_ = ascii.ends_with('\n') ? 0 : column_ + ascii.size();
  }

  void write(char32_t code) {
    append_utf8(text_, code);
    column_ = is_line_break(code) ? 0 : column_ + 1;
  }

  void start_line(size_t indent) {
    if (column_ > 0) write("\n");
    write(std::string(indent, ' '));
  }

  void start_entry(bool first, Place place, size_t indent) {
    first&& place == Place::after_indicator ? write(" ") : start_line(indent);
  }

  // `indent` is that of the collection which holds the value.
  void node(const Value& value, Place place, size_t indent) {
    const size_t inner = place == Place::root ? 0 : indent + 2;
    if (value.is_sequence() && !value.items().empty()) {
      return sequence(value.items(), place, place == Place::after_key ? indent : inner);
    }
    if (value.is_mapping() && !value.members().empty()) return mapping(value.members(), place, inner);
    if (place != Place::root) write(" ");
    if (value.is_string()) return string(code_points_of(value.as_string()), indent + 2);
    if (value.is_sequence() || value.is_mapping()) return write(value.is_mapping() ? "{}" : "[]");
    write(value.is_null() ? "null" : *to_text(value));
  }

  void sequence(const Value::Items& items, Place place, size_t indent) {
    for (const Value& item : items) {
      start_entry(&item == &items.front(), place, indent);
      write("-");
      node(item, Place::after_indicator, indent);
    }
  }

  void mapping(const Value::Members& members, Place place, size_t indent) {
    for (const auto& [name, member] : members) {
      start_entry(&name == &members.begin()->first, place, indent);
      const std::u32string key = code_points_of(name);
      const bool simple = name.size() <= longest_simple_key && std::ranges::none_of(key, is_line_break);
      if (simple) {
        quoted(key, std::nullopt);
      } else {
        write("? ");
        string(key, indent + 2);
        start_line(indent);
      }
      write(":");
      node(member, simple ? Place::after_key : Place::after_indicator, indent);
    }
  }

  void string(const std::u32string& text, size_t indent) {
    suits_literal_block(text) ? literal_block(text, indent) : quoted(text, indent);
  }

  void quoted(const std::u32string& text, std::optional<size_t> fold_indent) {
    write("\"");
    for (size_t at = 0; at < text.size(); ++at) {
      const char32_t code = text[at];
      const bool inner_space = code == ' ' && at > 0 && at + 1 < text.size() && text[at - 1] != ' ';
      if (!is_printable(code) || is_line_break(code) || code == '"' || code == '\\') {
        write(escape(code));
      } else if (fold_indent && inner_space && column_ > fold_after_column) {
        start_line(*fold_indent);
        if (text[at + 1] == ' ') write("\\");
      } else {
        write(code);
      }
    }
    write("\"");
  }

  void literal_block(const std::u32string& text, size_t indent) {
    write(text.front() == ' ' || is_line_break(text.front()) ? "|2" : "|");
    if (!is_line_break(text.back())) {
      write("-");
    } else if (text.size() == 1 || is_line_break(text[text.size() - 2])) {
      write("+");
    }
    write("\n");
    for (const char32_t code : text) {
      if (column_ == 0 && !is_line_break(code)) start_line(indent);
      write(code);
    }
  }

  Call& call_;
  std::string text_;
  size_t column_ = 0;
};

}  // namespace

Value yaml_encode(Call& call) {
  call.spend(call.nullable(0).byte_count() / 8);
  return Value::string(YamlWriter(call).document(call.nullable(0)));
}

}  // namespace berth::hcl
