#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/json_reader.hpp"

namespace berth {

// A text that is nearly always empty, in a struct of which there are millions. It takes a quarter of the room
// of a string.
class RareText {
 public:
  RareText() = default;
  RareText(std::string text)
      : text_(text.empty() ? nullptr : std::make_unique<std::string>(std::move(text))) {}
  RareText(const char* text) : RareText(std::string(text)) {}
  RareText(const RareText& other) : RareText(std::string(other.view())) {}
  RareText(RareText&&) = default;
  RareText& operator=(const RareText& other) { return *this = RareText(other); }
  RareText& operator=(RareText&&) = default;

  bool empty() const { return !text_; }
  std::string_view view() const { return text_ ? *text_ : std::string_view(); }
  operator std::string_view() const { return view(); }
  bool operator==(const RareText& other) const { return view() == other.view(); }

 private:
  std::unique_ptr<const std::string> text_;
};

inline void read_custom_json(JsonNode node, RareText& text) {
  text = std::string(node.as_string());
}

}  // namespace berth
