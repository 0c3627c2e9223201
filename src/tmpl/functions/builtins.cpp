#include <array>
#include <compare>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tmpl/function.hpp"
#include "tmpl/print.hpp"
#include "tmpl/strings.hpp"

// The functions of text/template itself.
namespace berth::tmpl {
namespace {

[[noreturn]] void fail_to_compare(const Call& call, size_t other) {
  const auto is_item = [](const Value& value) { return value.type().name.ends_with("NomadVarItem"); };
  fail(fmt::format("{}: cannot compare a value of type {} with one of type {}", call.name(),
                   call[0].type().name, call[other].type().name),
       is_item(call[0]) || is_item(call[other]) ? "add .Value" : "");
}

std::partial_ordering order_of(const Call& call, size_t other) {
  const Value& left = call[0];
  const Value& right = call[other];
  if (left.is_whole() && right.is_whole()) {
    const auto rank = [](const Value& value) {
      return std::pair(value.as_float() >= 0, value.as_unsigned());
    };
    return rank(left) <=> rank(right);
  }
  if (left.kind() == right.kind() && left.kind() == Kind::floating)
    return left.as_float() <=> right.as_float();
  if (left.kind() == right.kind() && left.kind() == Kind::string)
    return left.as_string() <=> right.as_string();
  fail_to_compare(call, other);
}

bool is_equal(const Call& call, size_t other) {
  const Value& left = call[0];
  const Value& right = call[other];
  if (left.is_none() || right.is_none()) return left.is_nil() && right.is_nil();
  if (left.kind() != right.kind() || left.is_whole() || left.kind() == Kind::string)
    return std::is_eq(order_of(call, other));
  if (left.is_nil() || right.is_nil()) return left.is_nil() && right.is_nil();
  if (left.type().pointer) return left.is(right.type()) && left.shares_content(right);
  if (left.kind() == Kind::list || left.kind() == Kind::map) fail_to_compare(call, other);
  return deep_equal(call.heap(), left, right);
}

Value equals_any(Call& call) {
  for (size_t other = 1; other < call.size(); ++other) {
    if (is_equal(call, other)) return Value::boolean(true);
  }
  return Value::boolean(false);
}

size_t position_at(const Call& call, size_t argument, size_t end) {
  if (!call[argument].is_whole()) call.refuse_type(argument, "an integer");
  if (call[argument].as_unsigned() >= end) call.refuse(argument, "is out of range");
  return call[argument].as_unsigned();
}

Value member_at(const Call& call, const Value& map, size_t argument) {
  const Type& wanted = *map.type().key;
  Value key = call[argument];
  if (wanted.kind == Kind::integer && key.is_whole()) key = key.as_type(wanted);
  if (&wanted == &types::any ? key.kind() > Kind::string : !key.is(wanted))
    call.refuse_type(argument, wanted.name);
  const Value* member = map.find(key);
  return member == nullptr ? Value::zero(*map.type().element) : *member;
}

Value index_into(Call& call) {
  Value value = call[0];
  for (size_t argument = 1; argument < call.size() || (argument == 1 && value.is_none()); ++argument) {
    if (value.is_none() || (value.type().pointer && value.is_nil()))
      fail("index: there is no value to look into");
    if (value.kind() == Kind::map) {
      value = member_at(call, value, argument);
    } else if (value.kind() == Kind::list) {
      value = value.items()[position_at(call, argument, value.size())];
    } else if (value.kind() == Kind::string) {
      const char byte = value.as_string()[position_at(call, argument, value.size())];
      value = Value::unsigned_integer(static_cast<uint8_t>(byte), types::uint8);
    } else {
      fail(fmt::format("index: cannot look into a value of type {}", value.type().name));
    }
  }
  return value;
}

Value slice_of(Call& call) {
  const Value& whole = call[0];
  const bool is_text = whole.kind() == Kind::string;
  if (!is_text && whole.kind() != Kind::list) call.refuse_type(0, "a list or a string");
  call.expect_at_most(is_text ? 3 : 4);
  const size_t capacity = call.size() > 3 ? position_at(call, 3, whole.size() + 1) : whole.size();
  const size_t end = call.size() > 2 ? position_at(call, 2, capacity + 1) : capacity;
  const size_t begin = call.size() > 1 ? position_at(call, 1, end + 1) : 0;
  if (is_text) return Value::view(whole.as_string().substr(begin, end - begin), whole.type());
  return whole.is_nil() ? whole : Value::of(whole.items().subspan(begin, end - begin), whole.type());
}

Value length_of(Call& call) {
  const Value& value = call[0];
  if (value.kind() == Kind::channel) return Value::integer(0);
  const bool has_length =
      value.kind() == Kind::string || value.kind() == Kind::list || value.kind() == Kind::map;
  if (!has_length || (value.type().pointer && value.is_nil()))
    call.refuse_type(0, "a string, a list or a map");
  return Value::integer(static_cast<int64_t>(value.size()));
}

Value sprint(Call& call) {
  Buffer out(call.heap());
  print_all(out, call.from(0));
  return out.finish();
}

Value sprintln(Call& call) {
  Buffer out(call.heap());
  for (size_t index = 0; index < call.size(); ++index) {
    if (index > 0) out.add(' ');
    print_value(out, call[index]);
  }
  out.add('\n');
  return out.finish();
}

Value sprintf_of(Call& call) {
  Buffer out(call.heap());
  print_formatted(out, call.text(0), call.from(1));
  return out.finish();
}

// Prints the arguments, then passes each character through `escape`.
Value escaped_with(Call& call, std::string (*escape)(std::string_view character)) {
  std::vector<Value> arguments;
  for (const Value& argument : call.from(0)) {
    arguments.push_back(argument.is_none() ? Value::view("<no value>") : argument);
  }
  Buffer plain(call.heap());
  print_all(plain, arguments);
  call.heap().spend(plain.text().size());
  Buffer out(call.heap());
  for (std::string_view rest = plain.text(); !rest.empty();) {
    const size_t length = first_code_point(rest).length;
    out.add(escape(rest.substr(0, length)));
    rest.remove_prefix(length);
  }
  return out.finish();
}

std::string escape_for_html(std::string_view character) {
  constexpr std::array replacements{"&#34;", "&#39;", "&amp;", "&lt;", "&gt;", "\ufffd"};
  const size_t known = std::string_view("\"'&<>\0", replacements.size()).find(character.front());
  return known == std::string_view::npos ? std::string(character) : replacements[known];
}

std::string escape_for_javascript(std::string_view character) {
  const char32_t code = first_code_point(character).code;
  if (code == '\\' || code == '\'' || code == '"') return '\\' + std::string(character);
  const bool is_markup = code == '<' || code == '>' || code == '&' || code == '=';
  if (!is_markup && (is_printable(code) || code == 0x7f)) return std::string(character);
  return fmt::format("\\u{:04X}", static_cast<uint32_t>(code));
}

std::string escape_for_query(std::string_view character) {
  return character == " " ? "+" : escape_url(character);
}

// No function gives a function, so there is never one to call.
Value call_function(Call& call) {
  call.refuse_type(0, "a function");
}

constexpr auto builtin_table = std::to_array<Function>({
    {"and or", "aa*", [](Call&) { return Value(); }},  // The evaluator runs these itself.
    {"not", "a", [](Call& call) { return Value::boolean(!call[0].is_true()); }},
    {"eq", "aaa*", equals_any},
    {"ne", "aa", [](Call& call) { return Value::boolean(!is_equal(call, 1)); }},
    {"lt", "aa", [](Call& call) { return Value::boolean(std::is_lt(order_of(call, 1))); }},
    {"le", "aa", [](Call& call) { return Value::boolean(std::is_lteq(order_of(call, 1))); }},
    {"gt", "aa", [](Call& call) { return Value::boolean(!std::is_lteq(order_of(call, 1))); }},
    {"ge", "aa", [](Call& call) { return Value::boolean(!std::is_lt(order_of(call, 1))); }},
    {"index", "aa*", index_into},
    {"slice", "aa*", slice_of},
    {"len", "a", length_of},
    {"print", "a*", sprint},
    {"println", "a*", sprintln},
    {"printf", "sa*", sprintf_of},
    {"html", "a*", [](Call& call) { return escaped_with(call, escape_for_html); }},
    {"js", "a*", [](Call& call) { return escaped_with(call, escape_for_javascript); }},
    {"urlquery", "a*", [](Call& call) { return escaped_with(call, escape_for_query); }},
    {"call", "aa*", call_function},
});

}  // namespace

std::span<const Function> builtin_functions() {
  return builtin_table;
}

}  // namespace berth::tmpl
