#include "base/json_writer.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/utf8.hpp"

namespace berth {
namespace {

bool is_plain(char c) {
  return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

// Appends the first character of `text`, which is not plain, and returns its length.
size_t append_special(std::string& json, std::string_view text) {
  const CodePoint point = first_code_point(text);
  if (point.code == '"' || point.code == '\\') {
    json += {'\\', text.front()};
  } else if (point.code == '\n') {
    json += "\\n";
  } else if (point.code == '\t') {
    json += "\\t";
  } else if (point.code < ' ') {
    json += fmt::format("\\u{:04x}", static_cast<unsigned>(point.code));
  } else {
    append_utf8(json, point.code);
  }
  return point.length;
}

// The length of the string literal at the start of `json`, with both its quotes.
size_t literal_length(std::string_view json) {
  size_t at = 1;
  while (at < json.size() && json[at] != '"') {
    at += json[at] == '\\' ? 2 : 1;
  }
  return at + 1;
}

}  // namespace

void JsonWriter::separate() {
  if (after_value_) text_ += ',';
}

void JsonWriter::open(char bracket) {
  separate();
  text_ += bracket;
  after_value_ = false;
}

void JsonWriter::close(char bracket) {
  text_ += bracket;
  after_value_ = true;
}

void JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ':';
  after_value_ = false;
}

void JsonWriter::encoded_key(std::string_view encoded) {
  raw(encoded);
  after_value_ = false;
}

void JsonWriter::raw(std::string_view json) {
  separate();
  text_ += json;
  after_value_ = true;
}

void JsonWriter::integer(int64_t value) {
  const fmt::format_int digits(value);
  raw({digits.data(), digits.size()});
}

void JsonWriter::unsigned_integer(uint64_t value) {
  const fmt::format_int digits(value);
  raw({digits.data(), digits.size()});
}

void JsonWriter::number(double value) {
  raw(std::isfinite(value) ? fmt::format("{}", value) : "null");
}

void JsonWriter::string(std::string_view text) {
  open('"');
  while (!text.empty()) {
    const char* const start = text.data();
    const size_t size = text.size();
    size_t plain = 0;
    while (plain < size && is_plain(start[plain])) {
      ++plain;
    }
    text_.append(start, plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(append_special(text_, text));
  }
  close('"');
}

std::string indent_json(std::string_view json, int width) {
  std::string text;
  size_t margin = 0;
  bool just_opened = false;
  const auto new_line = [&] { text.append("\n").append(margin, ' '); };
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') continue;
    const bool closes = c == '}' || c == ']';
    if (closes && margin > 0) margin -= width;
    if (closes != just_opened) new_line();  // "{}" and "[]" stay on one line.
    just_opened = c == '{' || c == '[';
    if (just_opened) margin += width;

    const size_t length = c == '"' ? literal_length(json.substr(at)) : 1;
    text += json.substr(at, length);
    at += length - 1;
    if (c == ':') text += ' ';
    if (c == ',') new_line();
  }
  return text;
}

}  // namespace berth
