#include <algorithm>
#include <array>
#include <string>

#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"

// Functions that see a string as words and letters.
namespace berth::tmpl {
namespace {

std::u32string codes_in(const Call& call) {
  std::string_view text = call.text(0);
  call.heap().spend(text.size() / 2);
  call.heap().allocate(sizeof(char32_t), text.size());
  std::u32string codes;
  while (!text.empty()) {
    codes += take_code(text);
  }
  return codes;
}

Value text_from(const Call& call, std::u32string_view codes) {
  Buffer out(call.heap());
  for (const char32_t code : codes) {
    out.add_code(code);
  }
  return out.finish();
}

bool is_in_word(char32_t code) {
  return is_letter(code) || is_digit(code) || code == '_';
}

// By Unicode's word breaks, so "it's" and "a.b" are one word each.
Value capitalize_words(Call& call) {
  std::u32string codes = codes_in(call);
  bool has_capital = false;
  bool after_joiner = false;
  for (char32_t& code : codes) {
    const bool is_joiner = std::u32string_view(U".:'’·").find(code) != std::u32string_view::npos;
    if (is_upper(code) || is_lower(code)) {
      if (!has_capital) code = upper_of(code);
      has_capital = true;
    } else if (is_joiner ? after_joiner : !is_in_word(code)) {
      has_capital = false;
    }
    after_joiner = is_joiner;
  }
  return text_from(call, codes);
}

Value change_initials(Call& call, char32_t (*change)(char32_t), bool (*separates)(char32_t)) {
  std::u32string codes = codes_in(call);
  for (size_t at = 0; at < codes.size(); ++at) {
    if (at == 0 || separates(codes[at - 1])) codes[at] = change(codes[at]);
  }
  return text_from(call, codes);
}

bool separates_titles(char32_t code) {
  return code < 0x80 ? !is_in_word(code) : is_space(code);
}

Value initials_of(Call& call) {
  const std::u32string codes = codes_in(call);
  std::u32string initials;
  for (size_t at = 0; at < codes.size(); ++at) {
    if (!is_space(codes[at]) && (at == 0 || is_space(codes[at - 1]))) initials += codes[at];
  }
  return text_from(call, initials);
}

Value without_spaces(Call& call) {
  std::u32string codes = codes_in(call);
  std::erase_if(codes, is_space);
  return text_from(call, codes);
}

Value shuffled(Call& call) {
  std::u32string codes = codes_in(call);
  for (size_t left = codes.size(); left > 1; --left) {
    std::swap(codes[left - 1], codes[call.session().random.below(left)]);
  }
  return text_from(call, codes);
}

bool is_connector(char32_t code) {
  return code == '-' || code == '_' || is_space(code);
}

// A number starts a word only if small letters follow it: "HTTP2xx" is http_2xx, and "Bld4Floor" bld4_floor.
Value connect_words(Call& call, char32_t connector) {
  const std::u32string codes = codes_in(call);
  const auto code_at = [&](size_t at) { return at < codes.size() ? codes[at] : U'\0'; };
  std::u32string result;
  bool in_number_word = false;
  for (size_t at = 0; at < codes.size(); ++at) {
    const char32_t code = codes[at];
    const char32_t before = code_at(at - 1);
    bool starts_word = is_upper(code) &&
                       (is_upper(before) ? is_lower(code_at(at + 1)) : is_letter(before) || is_digit(before));
    if (is_digit(code) && !is_digit(before) && !in_number_word) {
      size_t end = at;
      while (is_digit(code_at(end))) {
        ++end;
      }
      starts_word = is_letter(before) && is_lower(code_at(end));
    }
    in_number_word = is_digit(code) || (in_number_word && is_lower(code));
    if (starts_word) result += connector;
    result += is_connector(code) ? connector : lower_of(code);
  }
  return text_from(call, result);
}

Value pascal_case(Call& call) {
  const std::u32string codes = codes_in(call);
  std::u32string result;
  bool has_word = false;
  bool in_capitals = false;
  for (size_t at = 0; at < codes.size(); ++at) {
    const char32_t code = codes[at];
    const bool starts_word = !is_connector(code) && (at == 0 || is_connector(codes[at - 1]));
    if (starts_word && has_word) result.pop_back();
    has_word |= starts_word;
    in_capitals = is_upper(code) && (starts_word || in_capitals);
    result += starts_word ? upper_of(code) : (in_capitals ? lower_of(code) : code);
  }
  return text_from(call, result);
}

// At most `width` bytes that include the one at `offset`, with "..." for what is cut from either end.
std::string abbreviated(std::string_view text, int64_t offset, int64_t width) {
  const auto size = static_cast<int64_t>(text.size());
  if (size <= width) return std::string(text);
  offset = std::min(offset, size - (width - 3));
  if (offset <= 4) return std::string(text.substr(0, static_cast<size_t>(width - 3))) + "...";
  const std::string_view rest = text.substr(static_cast<size_t>(offset));
  return "..." + abbreviated(rest, 0, width - 3);
}

Value abbreviate(Call& call) {
  const int64_t offset = call.size() > 2 ? call.integer(0) : 0;
  const int64_t width = call.integer(call.size() - 2);
  const Value& text = call[call.size() - 1];
  return width < (offset > 0 ? 7 : 4) ? text : call.string(abbreviated(text.as_string(), offset, width));
}

// Only sprig_wrapWith breaks inside a word.
Value wrap_lines(Call& call) {
  const auto width = static_cast<size_t>(std::max<int64_t>(call.integer(0), 1));
  const bool breaks_words = call.size() > 2;
  const std::string_view line_break = breaks_words && !call.text(1).empty() ? call.text(1) : "\n";
  std::string_view rest = call.text(call.size() - 1);
  call.heap().spend(rest.size() / 2);
  Buffer out(call.heap());
  while (rest.size() > width) {
    size_t end = rest.starts_with(' ') ? 0 : rest.rfind(' ', width);
    const bool at_space = end != std::string_view::npos || !breaks_words;
    if (end == std::string_view::npos) end = breaks_words ? width : rest.find(' ');
    if (end == std::string_view::npos) break;
    out.add(rest.substr(0, end));
    if (end > 0) out.add(line_break);
    rest.remove_prefix(end + (at_space ? 1 : 0));
  }
  out.add(rest);
  return out.finish();
}

char32_t other_case_of(char32_t code) {
  return is_lower(code) ? upper_of(code) : lower_of(code);
}

constexpr auto word_table = std::to_array<Function>({
    {"toTitle", "s", capitalize_words},
    {"sprig_title", "s", [](Call& call) { return change_initials(call, upper_of, separates_titles); }},
    {"sprig_untitle", "s", [](Call& call) { return change_initials(call, lower_of, is_space); }},
    {"sprig_swapcase", "s", [](Call& call) { return map_codes(call.heap(), call.text(0), other_case_of); }},
    {"sprig_snakecase", "s", [](Call& call) { return connect_words(call, '_'); }},
    {"sprig_kebabcase", "s", [](Call& call) { return connect_words(call, '-'); }},
    {"sprig_camelcase", "s", pascal_case},
    {"sprig_initials", "s", initials_of},
    {"sprig_nospace", "s", without_spaces},
    {"sprig_shuffle", "s", shuffled},
    {"sprig_abbrev", "is", abbreviate},
    {"sprig_abbrevboth", "iis", abbreviate},
    {"sprig_wrap", "is", wrap_lines},
    {"sprig_wrapWith", "iss", wrap_lines},
});

}  // namespace

std::span<const Function> word_functions() {
  return word_table;
}

}  // namespace berth::tmpl
