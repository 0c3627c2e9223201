#include <algorithm>
#include <array>

#include "base/utf8.hpp"
#include "tmpl/function.hpp"
#include "tmpl/json.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

template <class Number>
Number number_or_fail(std::optional<Number> number) {
  if (!number) fail("the number does not fit that type");
  return *number;
}

constexpr auto json_number_methods = std::to_array<Function>({
    {"String", "", [](Call& call) { return call.self().as_type(types::string); }},
    {"Int64", "",
     [](Call& call) {
       return Value::integer(number_or_fail(read_integer(call.self().as_string())), types::int64);
     }},
    {"Float64", "",
     [](Call& call) { return Value::floating(number_or_fail(read_float(call.self().as_string()))); }},
});

std::optional<char32_t> take_utf16_unit(std::string_view& rest) {
  const auto unit = rest.size() < 4 ? std::nullopt : read_unsigned(rest.substr(0, 4), 16);
  if (!unit) return std::nullopt;
  rest.remove_prefix(4);
  return static_cast<char32_t>(*unit);
}

class JsonDecoder {
 public:
  JsonDecoder(Heap& heap, std::string_view text, JsonNumbers numbers)
      : heap_(heap), rest_(text), numbers_(numbers) {}

  std::optional<Value> read_document() {
    const std::optional<Value> value = read_value(0);
    skip_any(" \t\r\n");
    return rest_.empty() ? value : std::nullopt;
  }

 private:
  size_t skip_any(std::string_view bytes) {
    const size_t count = std::min(rest_.find_first_not_of(bytes), rest_.size());
    rest_.remove_prefix(count);
    return count;
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool accept_token(std::string_view text) {
    skip_any(" \t\r\n");
    return accept(text);
  }

  std::optional<Value> read_value(int depth) {
    heap_.visit(depth);
    if (accept_token("{")) return read_object(depth + 1);
    if (accept("[")) return read_array(depth + 1);
    if (accept("\"")) return read_string();
    if (accept("true")) return Value::boolean(true);
    if (accept("false")) return Value::boolean(false);
    if (accept("null")) return numbers_ == JsonNumbers::as_fields ? Value::zero(types::dict) : Value();
    return read_number();
  }

  std::optional<Value> read_object(int depth) {
    const Value object = heap_.map();
    if (accept_token("}")) return object;
    do {
      const std::optional<Value> key = accept_token("\"") ? read_string() : std::nullopt;
      const std::optional<Value> member = key && accept_token(":") ? read_value(depth) : std::nullopt;
      if (!member) return std::nullopt;
      heap_.set(object, *key, *member);
    } while (accept_token(","));
    return accept("}") ? std::optional(object) : std::nullopt;
  }

  std::optional<Value> read_array(int depth) {
    ListBuilder items(heap_);
    if (accept_token("]")) return items.finish();
    do {
      const std::optional<Value> item = read_value(depth);
      if (!item) return std::nullopt;
      items.add(*item);
    } while (accept_token(","));
    return accept("]") ? std::optional(items.finish()) : std::nullopt;
  }

  std::optional<Value> read_string() {
    std::string text;
    while (!rest_.empty()) {
      const char32_t code = take_code(rest_);
      if (code == '"') return heap_.string(std::move(text));
      if (code < ' ' || (code == '\\' && !take_json_escape(rest_, text, LoneSurrogate::replace))) break;
      if (code != '\\') append_utf8(text, code);
    }
    return std::nullopt;
  }

  std::optional<Value> read_number() {
    constexpr std::string_view digits = "0123456789";
    const char* const begin = rest_.data();
    accept("-");
    if (!accept("0") && skip_any(digits) == 0) return std::nullopt;
    if (accept(".") && skip_any(digits) == 0) return std::nullopt;
    if (accept("e") || accept("E")) {
      if (!accept("+")) accept("-");
      if (skip_any(digits) == 0) return std::nullopt;
    }
    const std::string_view written(begin, rest_.data());
    if (numbers_ == JsonNumbers::as_written) return Value::view(written, json_number);
    const std::optional<int64_t> whole =
        numbers_ == JsonNumbers::as_fields ? read_integer(written) : std::nullopt;
    if (whole) return Value::integer(*whole);
    const std::optional<double> number = read_float(written);
    return number ? std::optional(Value::floating(*number)) : std::nullopt;
  }

  Heap& heap_;
  std::string_view rest_;
  JsonNumbers numbers_;
};

}  // namespace

constinit const Type json_number{.name = "json.Number", .kind = Kind::string, .methods = json_number_methods};

std::optional<Value> decode_json(Heap& heap, std::string_view text, JsonNumbers numbers) {
  heap.spend_on_text(text.size());
  return JsonDecoder(heap, text, numbers).read_document();
}

bool take_json_escape(std::string_view& rest, std::string& text, LoneSurrogate lone) {
  if (rest.empty()) return false;
  const char letter = rest.front();
  rest.remove_prefix(1);
  if (const size_t known = std::string_view("\"\\/bfnrt").find(letter); known != std::string_view::npos) {
    text += "\"\\/\b\f\n\r\t"[known];
    return true;
  }
  std::optional<char32_t> code = letter == 'u' ? take_utf16_unit(rest) : std::nullopt;
  if (!code) return false;
  if (*code >= 0xd800 && *code <= 0xdfff) {
    std::string_view after = without_prefix(rest, "\\u");
    const char32_t low = after.size() < rest.size() ? take_utf16_unit(after).value_or(0) : 0;
    const bool is_pair = *code < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
    if (!is_pair && lone == LoneSurrogate::refuse) return false;
    if (is_pair) rest = after;
    code = is_pair ? 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00) : 0xfffd;
  }
  append_utf8(text, *code);
  return true;
}

}  // namespace berth::tmpl
