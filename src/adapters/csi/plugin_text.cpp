#include "csi_grpc/plugin_text.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "base/utf8.hpp"

namespace berth::csi_grpc {
namespace {

constexpr size_t max_message_bytes = 1024;

// A shorter value is hidden only where it stands alone, or the flag "ro" would eat into "error".
constexpr size_t distinctive_bytes = 5;

using Values = std::set<std::string>;

// Plugins trim values, and print them as Go's %q and JSON do.
void add_value(Values& values, std::string_view value) {
  value = trim(value);
  if (value.empty()) return;
  values.emplace(value);
  values.insert(replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"));
}

void add_flags(Values& values, const csi::Capability& capability) {
  for (const std::string& flags : capability.mount_flags) {
    for (const std::string_view flag : split(flags, ',')) {
      add_value(values, flag);
      if (const size_t equals = flag.find('='); equals != std::string_view::npos) {
        add_value(values, flag.substr(equals + 1));
      }
    }
  }
}

void add_flags(Values& values, const std::optional<csi::Capability>& capability) {
  if (capability) add_flags(values, *capability);
}

template <class Request>
Values sensitive_values(const Request& request) {
  Values values;
  if constexpr (requires { request.secrets; }) {
    for (const auto& [key, value] : request.secrets)
      add_value(values, value);
  }
  if constexpr (requires { request.capability; }) add_flags(values, request.capability);
  if constexpr (requires { request.capabilities; }) {
    for (const csi::Capability& capability : request.capabilities)
      add_flags(values, capability);
  }
  return values;
}

bool stands_alone(std::string_view text, size_t start, size_t end) {
  const auto is_word = [&](size_t at) { return std::isalnum(static_cast<unsigned char>(text[at])) != 0; };
  return (start == 0 || !is_word(start - 1)) && (end == text.size() || !is_word(end));
}

// Marks first and replaces afterwards, so that values which overlap leave no piece behind.
std::string without(std::string_view text, const Values& values) {
  std::vector<bool> hidden(text.size());
  for (const std::string& value : values) {
    for (size_t at = text.find(value); at != std::string_view::npos; at = text.find(value, at + 1)) {
      if (value.size() < distinctive_bytes && !stands_alone(text, at, at + value.size())) continue;
      std::fill_n(hidden.begin() + static_cast<ptrdiff_t>(at), value.size(), true);
    }
  }
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) {
      shown += text[at];
    } else if (at == 0 || !hidden[at - 1]) {
      shown += "[REDACTED]";
    }
  }
  return shown;
}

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
  const Values values = std::visit([](const auto& request) { return sensitive_values(request); }, call);
  return shortened(as_utf8(without(trim(message), values)));
}

}  // namespace berth::csi_grpc
