#include "csi_grpc/plugin_text.hpp"

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "csi/secrets.hpp"

namespace berth::csi_grpc {
namespace {

constexpr size_t max_message_bytes = 1024;

}  // namespace

std::string as_utf8(std::string_view bytes) {
  if (is_valid_utf8(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const CodePoint point = first_code_point(bytes);
    append_utf8(text, point.code);
    bytes.remove_prefix(point.length);
  }
  return text;
}

std::string shortened(std::string_view text) {
  if (text.size() <= max_message_bytes) return std::string(text);
  const auto character_at = [&](size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0) == 0x80)
      --at;
    return at;
  };
  return fmt::format("{} [...] {}", text.substr(0, character_at(max_message_bytes / 2)),
                     text.substr(character_at(text.size() - max_message_bytes / 2)));
}

std::string presentable(std::string_view message, const csi::Call& call) {
  return shortened(as_utf8(csi::redact(trim(message), csi::secrets_in(call))));
}

}  // namespace berth::csi_grpc
