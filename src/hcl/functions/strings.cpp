#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include <utf8proc.h>

#include "base/utf8.hpp"
#include "hcl/function.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

Value string_of(std::string_view text) {
  return Value::string(std::string(text));
}

// The pieces between separators, or each code point if the separator is empty.
std::vector<std::string_view> pieces_of(Call& call, std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    call.spend(1);
    size_t length = first_code_point(text).length;
    if (!separator.empty()) {
      // memmem takes linear time on every input, which string_view::find does not.
      const void* found = memmem(text.data(), text.size(), separator.data(), separator.size());
      if (found == nullptr) break;
      length = static_cast<size_t>(static_cast<const char*>(found) - text.data());
    }
    pieces.push_back(text.substr(0, length));
    text.remove_prefix(length + separator.size());
  }
  if (!separator.empty()) pieces.push_back(text);
  return pieces;
}

template <class Strings>
Value joined(Call& call, const Strings& pieces, std::string_view separator) {
  std::string result;
  for (const auto& piece : pieces) {
    if (&piece != &pieces.front()) call.append(result, separator);
    call.append(result, piece);
  }
  return Value::string(std::move(result));
}

template <class Change>
Value map_code_points(std::string_view text, Change change) {
  std::string result;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    append_utf8(result, static_cast<char32_t>(change(static_cast<utf8proc_int32_t>(point.code))));
    text.remove_prefix(point.length);
  }
  return Value::string(std::move(result));
}

// utf8proc gives this letter a capital that Unicode's simple mapping does not.
constexpr utf8proc_int32_t sharp_s = 0xdf;

Value upper(Call& call) {
  return map_code_points(
      call.text(0), [](utf8proc_int32_t code) { return code == sharp_s ? code : utf8proc_toupper(code); });
}

Value title(Call& call) {
  bool starts_word = true;
  return map_code_points(call.text(0), [&](utf8proc_int32_t code) {
    const bool capital = starts_word && code != sharp_s;
    const auto ascii = static_cast<char>(code);
    starts_word = code < 0x80 ? !is_ascii_letter(ascii) && !is_digit(ascii) && ascii != '_'
                              : is_space(static_cast<char32_t>(code));
    return capital ? utf8proc_totitle(code) : code;
  });
}

Value chomp(Call& call) {
  const std::string text = call.text(0);
  return string_of(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

Value indent(Call& call) {
  const auto width = static_cast<size_t>(call.integer(0, 0, INT64_MAX));
  call.reserve(width);
  const std::string text = call.text(1);
  return joined(call, pieces_of(call, text, "\n"), "\n" + std::string(width, ' '));
}

Value join_lists(Call& call) {
  std::vector<std::string> pieces;
  for (size_t index = 1; index < call.size(); ++index) {
    std::ranges::move(call.texts(index), std::back_inserter(pieces));
  }
  return joined(call, pieces, call.text(0));
}

Value replace(Call& call) {
  const std::string text = call.text(0);
  const std::string wanted = call.text(1);
  std::vector<std::string_view> pieces = pieces_of(call, text, wanted);
  if (wanted.empty()) {
    pieces.emplace(pieces.begin());
    pieces.emplace_back();
  }
  return joined(call, pieces, call.text(2));
}

Value split_text(Call& call) {
  const std::string text = call.text(1);
  const std::vector<std::string_view> pieces = pieces_of(call, text, call.text(0));
  return list_of_strings({pieces.begin(), pieces.end()});
}

// Finding graphemes takes several times as long as copying.
std::string text_to_segment(Call& call) {
  std::string text = call.text(0);
  call.spend(text.size() / 8);
  return text;
}

Value reverse_text(Call& call) {
  const std::string text = text_to_segment(call);
  std::string reversed(text.size(), ' ');
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = first_grapheme_length(rest);
    rest.copy(&reversed[rest.size() - length], length);
    rest.remove_prefix(length);
  }
  return Value::string(std::move(reversed));
}

// Nomad's manual says that it takes a list, and Nomad itself that it takes a string.
Value reverse(Call& call) {
  const Value& subject = call.value(0);
  if (!subject.is_sequence()) return reverse_text(call);
  Value::Items items(subject.items().rbegin(), subject.items().rend());
  if (subject.kind() == Kind::tuple) return Value::tuple(std::move(items));
  return Value::list(subject.type().element(), std::move(items));
}

Value substring(Call& call) {
  const std::string text = text_to_segment(call);
  int64_t offset = call.integer(1);
  int64_t length = call.integer(2);
  if (offset < 0) {
    offset = std::max<int64_t>(0, offset + static_cast<int64_t>(count_graphemes(text)));
    if (length == 0) length = -1;  // Nomad's reading of substr(text, -2, 0).
  }
  std::string_view rest = skip_graphemes(text, static_cast<size_t>(offset));
  if (length >= 0) rest.remove_suffix(skip_graphemes(rest, static_cast<size_t>(length)).size());
  return string_of(rest);
}

Value trim_set(Call& call) {
  const std::string text = call.text(0);
  const std::string unwanted = call.text(1);
  const std::vector<std::string_view> listed = pieces_of(call, unwanted, "");
  const std::set<std::string_view> cut(listed.begin(), listed.end());
  size_t begin = text.size();
  size_t end = text.size();
  for (size_t at = 0; at < text.size();) {
    const std::string_view symbol =
        std::string_view(text).substr(at, first_code_point(std::string_view(text).substr(at)).length);
    if (!cut.contains(symbol)) {
      begin = std::min(begin, at);
      end = at + symbol.size();
    }
    at += symbol.size();
  }
  return string_of(text.substr(begin, end - begin));
}

Value trim_prefix(Call& call) {
  const std::string text = call.text(0);
  const std::string prefix = call.text(1);
  return string_of(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
}

Value trim_suffix(Call& call) {
  const std::string text = call.text(0);
  const std::string suffix = call.text(1);
  return string_of(text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0)));
}

Value trim_space(Call& call) {
  return string_of(trim_trailing_space(trim_leading_space(call.text(0))));
}

Value length_of_text(Call& call) {
  return Value::integer(static_cast<int64_t>(count_graphemes(text_to_segment(call))));
}

constexpr std::array string_table{
    Function{"chomp", 1, 1, chomp},
    Function{"indent", 2, 2, indent},
    Function{"join", 2, many, join_lists},
    Function{"lower", 1, 1, [](Call& call) { return map_code_points(call.text(0), utf8proc_tolower); }},
    Function{"replace", 3, 3, replace},
    Function{"reverse", 1, 1, reverse},
    Function{"split", 2, 2, split_text},
    Function{"strlen", 1, 1, length_of_text},
    Function{"strrev", 1, 1, reverse_text},
    Function{"substr", 3, 3, substring},
    Function{"title", 1, 1, title},
    Function{"trim", 2, 2, trim_set},
    Function{"trimprefix", 2, 2, trim_prefix},
    Function{"trimspace", 1, 1, trim_space},
    Function{"trimsuffix", 2, 2, trim_suffix},
    Function{"upper", 1, 1, upper},
};

}  // namespace

std::span<const Function> string_functions() {
  return string_table;
}

}  // namespace berth::hcl
