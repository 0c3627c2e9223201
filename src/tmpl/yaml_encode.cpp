#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tmpl/json.hpp"
#include "tmpl/print.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/yaml.hpp"

// Written out, since yaml-cpp quotes and folds otherwise and a changed byte restarts a task.
namespace berth::tmpl {
namespace {

constexpr size_t fold_after_column = 80;
constexpr size_t longest_simple_key = 128;

bool is_yaml_break(char32_t code) {
  return code == '\n' || code == '\r' || code == 0x85 || code == 0x2028 || code == 0x2029;
}

bool needs_yaml_escape(char32_t code) {
  const bool is_shown = (code >= ' ' && code <= '~') || (code >= 0xa0 && code <= 0xfffd && code != 0xfeff);
  return !is_shown || is_yaml_break(code);
}

std::string yaml_escape(char32_t code) {
  constexpr std::u32string_view special(U"\0\a\b\t\n\v\f\r\x1b\"\\\x85\u2028\u2029", 14);
  if (const size_t known = special.find(code); known != std::u32string_view::npos)
    return {'\\', "0abtnvfre\"\\NLP"[known]};
  const auto number = static_cast<uint32_t>(code);
  if (number <= 0xff) return fmt::format("\\x{:02X}", number);
  return number <= 0xffff ? fmt::format("\\u{:04X}", number) : fmt::format("\\U{:08X}", number);
}

enum class Style { plain, single_quoted, double_quoted, literal };

Style style_for(std::string_view text) {
  static const RE2 looks_like_time(
      R"([-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?|)"
      R"(\d{4}-\d\d?-\d\d?(?:[Tt]\d\d?:\d\d?:\d\d?(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(?:\.\d+)?)?)");
  static const RE2 has_indicator(R"(^(?:[ #,\[\]{}&*!|>'"%@`]|[?-](?: |$)|---|\.\.\.)|:(?: |$)| #| $)");
  for (std::string_view rest = text; !rest.empty();) {
    const char32_t code = take_code(rest);
    if (code != '\n' && needs_yaml_escape(code)) return Style::double_quoted;
  }
  if (text.find('\n') != std::string_view::npos) {
    return text.ends_with(' ') || text.find(" \n") != std::string_view::npos ? Style::double_quoted
                                                                             : Style::literal;
  }
  const re2::StringPiece piece(text.data(), text.size());
  if (resolve_yaml_scalar(text).kind() != Kind::string || RE2::FullMatch(piece, looks_like_time))
    return Style::double_quoted;
  return RE2::PartialMatch(piece, has_indicator) ? Style::single_quoted : Style::plain;
}

// Runs of digits compare as numbers, and letters come after all else.
bool comes_before(std::string_view left, std::string_view right) {
  const auto take_rank = [](std::string_view& rest) {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(digits.size());
    const char32_t code = digits.empty() ? take_code(rest) : '0';
    return std::tuple(is_letter(code), read_unsigned(digits).value_or(0), digits.size(), code);
  };
  while (!left.empty() && !right.empty()) {
    const auto order = take_rank(left) <=> take_rank(right);
    if (std::is_neq(order)) return std::is_lt(order);
  }
  return left.size() < right.size();
}

class YamlEncoder {
 public:
  // A collection may begin on the line of a "-" or a lone ":", but not on that of a simple key.
  enum class Place { root, after_indicator, after_key };

  explicit YamlEncoder(Buffer& out) : out_(out) {}

  // `indent` is that of the collection which holds the value.
  void write_node(const Value& value, Place place, size_t indent, int depth) {
    out_.heap().visit(depth);
    const size_t inner = place == Place::root ? 0 : indent + 2;
    if (value.kind() == Kind::list && value.size() > 0) {
      return write_sequence(value.items(), place, place == Place::after_key ? indent : inner, depth + 1);
    }
    if (const Entries entries = entries_of(value); !entries.empty())
      return write_mapping(entries, place, inner, depth + 1);
    if (place != Place::root) write(" ");
    write_scalar(value, indent + 2, true);
  }

 private:
  using Entries = std::vector<std::pair<Value, Value>>;

  Entries entries_of(const Value& value) const {
    Heap& heap = out_.heap();
    Entries entries;
    if (value.is_nil()) return entries;
    for (const Field& field : value.type().fields) {
      if (is_exported(field))
        entries.emplace_back(heap.string(to_lower(field.name)), value.field(field.name));
    }
    if (value.kind() != Kind::map) return entries;
    heap.allocate(sizeof(entries[0]), value.size());
    entries.assign(value.members().begin(), value.members().end());
    std::ranges::sort(
        entries,
        [&](const Value& left, const Value& right) {
          if (left.kind() != Kind::string || right.kind() != Kind::string) return KeyOrder()(left, right);
          heap.spend(1 + std::min(left.size(), right.size()) / 2);
          return comes_before(left.as_string(), right.as_string());
        },
        &Entries::value_type::first);
    return entries;
  }

  void write(std::string_view text) {
    out_.add(text);
    column_ = text.ends_with('\n') ? 0 : column_ + count_codes(text);
  }

  void start_line(size_t indent) {
    if (column_ > 0) write("\n");
    out_.repeat(" ", indent);
    column_ = indent;
  }

  void start_entry(bool is_first, Place place, size_t indent) {
    if (is_first && place == Place::after_indicator) return write(" ");
    start_line(indent);
  }

  void write_sequence(std::span<const Value> items, Place place, size_t indent, int depth) {
    for (const Value& item : items) {
      start_entry(&item == items.data(), place, indent);
      write("-");
      write_node(item, Place::after_indicator, indent, depth);
    }
  }

  void write_mapping(const Entries& entries, Place place, size_t indent, int depth) {
    for (const auto& [key, member] : entries) {
      start_entry(&key == &entries.front().first, place, indent);
      const bool is_simple =
          key.kind() != Kind::string ||
          (key.size() <= longest_simple_key && key.as_string().find('\n') == std::string_view::npos);
      if (!is_simple) write("? ");
      write_scalar(key, indent + 2, !is_simple);
      if (!is_simple) start_line(indent);
      write(":");
      write_node(member, is_simple ? Place::after_key : Place::after_indicator, indent, depth);
    }
  }

  void write_scalar(Value value, size_t indent, bool may_fold) {
    if (value.is(json_number)) value = resolve_yaml_scalar(value.as_string());
    if (value.is_none() || (value.type().pointer && value.is_nil())) return write("null");
    if (value.type().json_text != nullptr) return write(value.type().json_text(value));
    if (value.kind() == Kind::string) return write_string(value.as_string(), indent, may_fold);
    if (value.kind() == Kind::complex || value.kind() == Kind::channel) {
      fail(fmt::format("a value of type {} cannot be written as YAML", value.type().name));
    }
    if (value.kind() > Kind::string) return write(value.kind() == Kind::list ? "[]" : "{}");
    if (value.kind() == Kind::floating && !std::isfinite(value.as_float())) {
      return write(std::isnan(value.as_float()) ? ".nan" : (value.as_float() < 0 ? "-.inf" : ".inf"));
    }
    Buffer text(out_.heap());
    print_scalar(text, value, {});
    write(text.text());
  }

  void write_string(std::string_view text, size_t indent, bool may_fold) {
    out_.heap().spend(8 + text.size());
    if (!is_valid_utf8(text)) return write("!!binary " + base64_encode(text));
    const Style style = style_for(text);
    if (style == Style::literal) return write_literal(text, indent);
    const std::string_view mark = style == Style::plain ? "" : (style == Style::single_quoted ? "'" : "\"");
    write(mark);
    for (size_t at = 0; at < text.size();) {
      const auto [code, length, valid] = first_code_point(text.substr(at));
      const bool is_inner_space = code == ' ' && at > 0 && at + 1 < text.size() && text[at - 1] != ' ';
      if (may_fold && is_inner_space && column_ > fold_after_column &&
          (text[at + 1] != ' ' || style == Style::double_quoted)) {
        start_line(indent);
        if (text[at + 1] == ' ') write("\\");
      } else if (style == Style::double_quoted && (needs_yaml_escape(code) || code == '"' || code == '\\')) {
        write(yaml_escape(code));
      } else {
        write(style == Style::single_quoted && code == '\'' ? "''" : text.substr(at, length));
      }
      at += length;
    }
    write(mark);
  }

  void write_literal(std::string_view text, size_t indent) {
    write(text.front() == ' ' || text.front() == '\n' ? "|2" : "|");
    if (!text.ends_with('\n')) write("-");
    if (text == "\n" || text.ends_with("\n\n")) write("+");
    write("\n");
    while (!text.empty()) {
      const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      if (line != "\n") start_line(indent);
      write(line);
      text.remove_prefix(line.size());
    }
  }

  Buffer& out_;
  size_t column_ = 0;
};

}  // namespace

Value encode_yaml(Heap& heap, const Value& value) {
  Buffer out(heap);
  YamlEncoder(out).write_node(value, YamlEncoder::Place::root, 0, 0);
  return out.finish();
}

}  // namespace berth::tmpl
