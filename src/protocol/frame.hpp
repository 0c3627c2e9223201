#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace berth::protocol {

// One message on a link: its name, a line of JSON, and then any bytes.
struct Frame {
  std::string_view name;
  std::string_view header;
  std::string_view payload;
};

inline Result<Frame> split_frame(std::string_view text) {
  const size_t name_end = text.find('\n');
  const size_t header_end = name_end == std::string_view::npos ? name_end : text.find('\n', name_end + 1);
  if (header_end == std::string_view::npos) return invalid("the peer does not speak Berth's protocol");
  return Frame{text.substr(0, name_end), text.substr(name_end + 1, header_end - name_end - 1),
               text.substr(header_end + 1)};
}

template <class Header>
std::string make_frame(const Header& header, std::string_view payload = "") {
  const std::string json = to_json(header, JsonStyle::stored);
  std::string frame;
  frame.reserve(Header::name.size() + json.size() + payload.size() + 2);
  frame.append(Header::name).append("\n").append(json).append("\n").append(payload);
  return frame;
}

}  // namespace berth::protocol
