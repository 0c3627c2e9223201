#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

enum class JsonStyle {
  api,     // Every field that users see, as Nomad writes it.
  stored,  // For disks and other agents: empty and api_only fields are left out, internal ones kept.
};

// Appends JSON to a string with no tree in between. The caller keeps the brackets balanced.
class JsonWriter {
 public:
  explicit JsonWriter(JsonStyle style = JsonStyle::api) : style_(style) {}

  void begin_object() { open('{'); }
  void end_object() { close('}'); }
  void begin_array() { open('['); }
  void end_array() { close(']'); }

  void key(std::string_view name);
  // For a key that is already quoted and ends in its colon.
  void encoded_key(std::string_view encoded);

  void null() { raw("null"); }
  void boolean(bool value) { raw(value ? "true" : "false"); }
  void integer(int64_t value);
  void unsigned_integer(uint64_t value);
  void number(double value);
  // Bytes that are not UTF-8 become U+FFFD.
  void string(std::string_view text);
  void raw(std::string_view json);

  JsonStyle style() const { return style_; }
  size_t size() const { return text_.size(); }

  // What was written since the last call, so that a long document can be sent in pieces.
  std::string take() { return std::exchange(text_, {}); }

 private:
  void separate();
  void open(char bracket);
  void close(char bracket);

  std::string text_;
  JsonStyle style_;
  bool after_value_ = false;
};

// Valid, compact or not, in; one member a line, out.
std::string indent_json(std::string_view json, int width = 4);

}  // namespace berth
