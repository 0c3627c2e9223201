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

Result<std::vector<std::string>> mount_points_in(const std::string& directory) {
  const Result<std::vector<MountEntry>> table = read_mount_table();
  if (!table) return table.error();
  const std::string prefix = directory + "/";
  std::vector<std::string> points;
  for (const MountEntry& mount : *table) {
    if (mount.point.starts_with(prefix)) points.push_back(mount.point);
  }
  return points;
}

std::vector<MountEntry> parse_mount_table(std::string_view mountinfo) {
  std::vector<MountEntry> entries;
  for (const std::string_view line : split(mountinfo, '\n')) {
    // ID, parent, device, root, mount point, options, any tags; then "-", type, source, options.
    const size_t dash = std::min(line.find(" - "), line.size());
    const std::vector<std::string_view> head = split(line.substr(0, dash), ' ');
    const std::vector<std::string_view> tail = split(line.substr(std::min(dash + 1, line.size())), ' ');
    if (head.size() <= 4) continue;
    const auto is_peer_group = [](std::string_view tag) { return tag.starts_with("shared:"); };
    entries.push_back({.id = parse_integer(head[0]).value_or(0),
                       .device = std::string(head[2]),
                       .root = unescape(head[3]),
                       .point = unescape(head[4]),
                       .source = tail.size() > 2 ? unescape(tail[2]) : "",
                       .is_shared = std::ranges::any_of(head, is_peer_group)});
  }
  return entries;
}

}  // namespace berth::host
