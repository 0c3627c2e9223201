#include "host/mount_table.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

// The kernel escapes these four. The backslash goes last, so that what it yields is not read again.
std::string unescape(std::string_view path) {
  std::string text = replace_all(path, "\\040", " ");
  text = replace_all(text, "\\011", "\t");
  text = replace_all(text, "\\012", "\n");
  return replace_all(text, "\\134", "\\");
}

}  // namespace

Result<std::vector<MountEntry>> read_mount_table() {
  std::ifstream file("/proc/self/mountinfo");
  if (!file) return failure("cannot read /proc/self/mountinfo: {}", errno_text());
  return parse_mount_table(std::string(std::istreambuf_iterator<char>(file), {}));
}

std::vector<MountEntry> parse_mount_table(std::string_view mountinfo) {
  constexpr size_t point_column = 4;
  std::vector<MountEntry> entries;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> columns = split(line.substr(0, line.find(" - ")), ' ');
    if (columns.size() <= point_column) continue;
    const auto is_peer_group = [](std::string_view tag) { return tag.starts_with("shared:"); };
    entries.push_back({.id = parse_integer(columns.front()).value_or(0),
                       .point = unescape(columns[point_column]),
                       .is_shared = std::ranges::any_of(columns, is_peer_group)});
  }
  return entries;
}

}  // namespace berth::host
