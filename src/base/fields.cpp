#include "base/fields.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace berth {
namespace {

// Words that Nomad's JSON writes in capitals. Adding one renames fields, in stored data too.
constexpr auto acronyms = std::to_array<std::string_view>(
    {"acl", "ca", "cidr", "cni", "cpu", "csi", "dns", "fs",  "grpc", "hcl", "http", "id",  "iops",
     "ip",  "mb", "numa", "rpc", "sds", "sni", "tg",  "tls", "ttl",  "ui",  "url",  "uuid"});

}  // namespace

std::string wire_name(std::string_view member) {
  std::string name;
  for (const std::string_view word : split(member, '_')) {
    if (word == "ids") {
      name += "IDs";
    } else if (std::ranges::find(acronyms, word) != acronyms.end()) {
      name += to_upper(word);
    } else if (!word.empty()) {
      name.append(to_upper(word.substr(0, 1))).append(word.substr(1));
    }
  }
  return name;
}

std::string wire_value(std::string_view enumerator) {
  if (enumerator.ends_with('_')) enumerator.remove_suffix(1);
  std::string text(enumerator);
  std::ranges::replace(text, '_', '-');
  return text;
}

}  // namespace berth
