#include "csi/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <variant>
#include <vector>

#include "base/text.hpp"

namespace berth::csi {
namespace {

// A shorter value is hidden only where it stands alone, or the flag "ro" would eat into "error".
constexpr size_t distinctive_bytes = 5;

// Plugins trim values, and print them as Go's %q and JSON do.
void add_value(Secrets& values, std::string_view value) {
  value = trim(value);
  if (value.empty()) return;
  values.emplace(value);
  values.insert(replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"));
}

void add_flags(Secrets& values, const Capability& capability) {
  for (const std::string& flags : capability.mount_flags) {
    for (const std::string_view flag : split(flags, ',')) {
      add_value(values, flag);
      if (const size_t equals = flag.find('='); equals != std::string_view::npos) {
        add_value(values, flag.substr(equals + 1));
      }
    }
  }
}

void add_flags(Secrets& values, const std::optional<Capability>& capability) {
  if (capability) add_flags(values, *capability);
}

template <class Request>
Secrets sensitive_values(const Request& request) {
  Secrets values;
  if constexpr (requires { request.secrets; }) {
    for (const auto& [key, value] : request.secrets)
      add_value(values, value);
  }
  if constexpr (requires { request.capability; }) add_flags(values, request.capability);
  if constexpr (requires { request.capabilities; }) {
    for (const Capability& capability : request.capabilities)
      add_flags(values, capability);
  }
  return values;
}

bool stands_alone(std::string_view text, size_t start, size_t end) {
  const auto is_word = [&](size_t at) { return std::isalnum(static_cast<unsigned char>(text[at])) != 0; };
  return (start == 0 || !is_word(start - 1)) && (end == text.size() || !is_word(end));
}

}  // namespace

Secrets secrets_in(const Call& call) {
  return std::visit([](const auto& request) { return sensitive_values(request); }, call);
}

// Marks first and replaces afterwards, so that values which overlap leave no piece behind.
std::string redact(std::string_view text, const Secrets& secrets) {
  std::vector<bool> hidden(text.size());
  for (const std::string& value : secrets) {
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

}  // namespace berth::csi
