#include "model/volume_layout.hpp"

#include <limits>

#include "base/text.hpp"

namespace berth {
namespace {

constexpr size_t longest_file_name = 255;
constexpr size_t longest_path = 1024;

// The highest number tells chown to change nothing.
std::optional<uint32_t> parse_id(std::string_view text) {
  if (text.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> id = parse_integer(text);
  if (!id || *id >= std::numeric_limits<uint32_t>::max()) return std::nullopt;
  return static_cast<uint32_t>(*id);
}

}  // namespace

Result<VolumeOwner> parse_volume_owner(std::string_view text) {
  const size_t colon = text.find(':');
  const bool has_group = colon != std::string_view::npos;
  const std::optional<uint32_t> uid = parse_id(text.substr(0, colon));
  const std::optional<uint32_t> gid = has_group ? parse_id(text.substr(colon + 1)) : std::nullopt;
  if (!uid || (has_group && !gid)) {
    return invalid(R"(owner must be a numeric UID or UID:GID, such as "999:999", not {})", quote(text));
  }
  return VolumeOwner{*uid, gid};
}

Result<std::vector<std::string>> parse_subdirectory(std::string_view path) {
  if (path.starts_with('/'))
    return invalid("subdirectory {} must be relative to the volume's root", quote(path));
  if (path.size() > longest_path) return invalid("subdirectory is limited to {} bytes", longest_path);
  std::vector<std::string> names;
  for (const std::string_view name : split(path, '/')) {
    if (name == "..") return invalid(R"(subdirectory {} cannot contain "..")", quote(path));
    if (name.size() > longest_file_name || name.find('\0') != std::string_view::npos) {
      return invalid("subdirectory {} has a name of over {} bytes, or with a null byte", quote(path),
                     longest_file_name);
    }
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  return names;
}

}  // namespace berth
