#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "tmpl/function.hpp"
#include "tmpl/print.hpp"
#include "tmpl/strings.hpp"

// Cutting, joining and searching strings.
namespace berth::tmpl {
namespace {

uint64_t count_at(const Call& call, size_t argument) {
  if (call.integer(argument) < 0) call.refuse(argument, "is negative");
  return call[argument].as_unsigned();
}

Value indent_filled_lines(Call& call) {
  const uint64_t width = count_at(call, 0);
  Buffer out(call.heap());
  bool starts_line = true;
  for (const char byte : call.text(1)) {
    if (starts_line && byte != '\n') out.repeat(" ", width);
    out.add(byte);
    starts_line = byte == '\n';
  }
  return out.finish();
}

Value indent_all_lines(Call& call) {
  Buffer line_break(call.heap());
  line_break.add('\n');
  line_break.repeat(" ", count_at(call, 0));
  Buffer out(call.heap());
  out.add(std::string_view(line_break.text()).substr(call.name() == "sprig_nindent" ? 0 : 1));
  out.add(replace_text(call.heap(), call.text(1), "\n", line_break.text()).as_string());
  return out.finish();
}

Value split_trimmed(Call& call) {
  const std::string_view text = trim_space(call.text(call.size() - 1));
  return text.empty() ? call.heap().list({}, types::strings) : split_text(call.heap(), text, call.text(0));
}

Value split_to_map(Call& call) {
  const Value map = call.heap().map(types::string_map);
  for (const Value& part : split_trimmed(call).items()) {
    const auto [key, value] = cut(part.as_string(), call.text(1));
    if (key.size() < part.size() || call.text(1).empty()) call.heap().set(map, key, Value::view(value));
  }
  return map;
}

// The keys are "_0", "_1" and so on.
Value split_to_numbered(Call& call) {
  const Value parts = split_text(call.heap(), call.text(call.size() - 1), call.text(0),
                                 call.size() > 2 ? call.integer(1) : -1);
  const Value map = call.heap().map(types::string_map);
  for (const Value& part : parts.items()) {
    call.heap().set(map, call.string(fmt::format("_{}", map.size())), part);
  }
  return map;
}

// Those that have a value, as text.
ListBuilder texts_of(Heap& heap, std::span<const Value> values) {
  ListBuilder texts(heap);
  heap.spend(values.size());
  for (const Value& value : values) {
    if (!value.is_none()) texts.add(to_text(heap, value));
  }
  return texts;
}

ListBuilder texts_in(const Call& call, size_t argument) {
  return texts_of(call.heap(),
                  call[argument].kind() == Kind::list ? call[argument].items() : call.from(argument));
}

Value sort_as_texts(Call& call) {
  ListBuilder texts = texts_in(call, 0);
  sort_strings(call.heap(), texts.items());
  return texts.finish(types::strings);
}

Value print_each(Call& call, std::string_view format) {
  ListBuilder texts = texts_of(call.heap(), call.from(0));
  Buffer out(call.heap());
  for (const Value& text : texts.items()) {
    if (&text != texts.items().data()) out.add(' ');
    print_formatted(out, format, {&text, 1});
  }
  return out.finish();
}

Value first_or_last_bytes(Call& call) {
  const auto size = static_cast<int64_t>(call[1].size());
  const int64_t count = std::clamp(call.integer(0), -size, size);
  return Value::view(count < 0 ? call.text(1).substr(static_cast<size_t>(size + count))
                               : call.text(1).substr(0, static_cast<size_t>(count)));
}

Value substring(Call& call) {
  const auto size = static_cast<int64_t>(call[2].size());
  const int64_t begin = std::max<int64_t>(call.integer(0), 0);
  const bool runs_to_end = call.integer(0) >= 0 && (call.integer(1) < 0 || call.integer(1) > size);
  const int64_t end = runs_to_end ? size : call.integer(1);
  if (begin > end || end > size) fail("sprig_substr: the bounds are out of range");
  return Value::view(call.text(2).substr(static_cast<size_t>(begin), static_cast<size_t>(end - begin)));
}

Value repeat_text(Call& call) {
  Buffer out(call.heap());
  out.repeat(call.text(1), count_at(call, 0));
  return out.finish();
}

Value trim_characters(Call& call) {
  call.heap().spend((call[0].size() + call[1].size()) / 2);
  return Value::view(trim_any(call.text(1), call.text(0)));
}

constexpr auto text_table = std::to_array<Function>({
    {"toLower sprig_lower", "s", [](Call& call) { return map_codes(call.heap(), call.text(0), lower_of); }},
    {"toUpper sprig_upper", "s", [](Call& call) { return map_codes(call.heap(), call.text(0), upper_of); }},
    {"trimSpace sprig_trim", "s", [](Call& call) { return Value::view(trim_space(call.text(0))); }},
    {"trim sprig_trimAll sprig_trimall", "ss", trim_characters},
    {"trimPrefix sprig_trimPrefix", "ss",
     [](Call& call) { return Value::view(without_prefix(call.text(1), call.text(0))); }},
    {"trimSuffix sprig_trimSuffix", "ss",
     [](Call& call) { return Value::view(without_suffix(call.text(1), call.text(0))); }},
    {"replaceAll sprig_replace", "sss",
     [](Call& call) { return replace_text(call.heap(), call.text(2), call.text(0), call.text(1)); }},
    {"indent", "is", indent_filled_lines},
    {"join", "sw", [](Call& call) { return join_texts(call.heap(), call[1].items(), call.text(0)); }},
    {"split", "ss", split_trimmed},
    {"splitToMap", "sss", split_to_map},
    {"sprig_indent sprig_nindent", "is", indent_all_lines},
    {"sprig_split", "ss", split_to_numbered},
    {"sprig_splitn", "sis", split_to_numbered},
    {"sprig_splitList", "ss", [](Call& call) { return split_text(call.heap(), call.text(1), call.text(0)); }},
    {"sprig_join", "sa",
     [](Call& call) { return join_texts(call.heap(), texts_in(call, 1).items(), call.text(0)); }},
    {"sprig_toString", "a", [](Call& call) { return to_text(call.heap(), call[0]); }},
    {"sprig_toStrings", "a", [](Call& call) { return texts_in(call, 0).finish(types::strings); }},
    {"sprig_sortAlpha", "a", sort_as_texts},
    {"sprig_cat", "a*", [](Call& call) { return print_each(call, "%s"); }},
    {"sprig_quote", "a*", [](Call& call) { return print_each(call, "%q"); }},
    {"sprig_squote", "a*", [](Call& call) { return print_each(call, "'%s'"); }},
    {"sprig_trunc", "is", first_or_last_bytes},
    {"sprig_substr", "iis", substring},
    {"sprig_repeat", "is", repeat_text},
    {"sprig_contains", "ss",
     [](Call& call) {
       return Value::boolean(find_text(call.text(1), call.text(0)) != std::string_view::npos);
     }},
    {"sprig_hasPrefix", "ss",
     [](Call& call) { return Value::boolean(call.text(1).starts_with(call.text(0))); }},
    {"sprig_hasSuffix", "ss",
     [](Call& call) { return Value::boolean(call.text(1).ends_with(call.text(0))); }},
    {"sprig_plural", "ssi", [](Call& call) { return call[call.integer(2) == 1 ? 0 : 1]; }},
    {"sprig_hello", "", [](Call&) { return Value::view("Hello!"); }},
});

}  // namespace

std::span<const Function> text_functions() {
  return text_table;
}

}  // namespace berth::tmpl
