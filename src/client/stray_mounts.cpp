#include "client/stray_mounts.hpp"

#include <set>
#include <string>
#include <string_view>

#include "base/log.hpp"
#include "base/text.hpp"
#include "client/mount_points.hpp"
#include "client/mount_steps.hpp"

namespace berth::client {

void report_stray_mounts(const Dependencies& dependencies, const std::vector<volumes::MountRecord>& records) {
  if (dependencies.mount_points == nullptr) return;
  std::set<std::string> known;
  for (const volumes::MountRecord& record : records) {
    known.insert(staging_directory(record.attachment_id));
    for (const auto& [claim_id, publication] : record.publications) {
      known.insert(target_directory(claim_id));
    }
  }
  const std::string& root = dependencies.csi_volumes_dir;
  for (const std::string& point : dependencies.mount_points->list(root)) {
    // The plugin, the kind of directory, its ID, and what is inside. Any other is the plugin's own affair.
    const std::vector<std::string_view> names = split(std::string_view(point).substr(root.size() + 1), '/');
    if (names.size() < 4) continue;
    const std::string id(names[2]);
    const std::string directory = fmt::format("{}/{}", names[1], id);
    const bool is_ours = directory == staging_directory(id) || directory == target_directory(id);
    if (!is_ours || known.contains(directory)) continue;
    log::error(
        "client: {} is mounted, but neither this node nor the servers have a record of it. Its disk may be "
        "in use elsewhere; unmount it, or reboot the machine",
        quote(point));
  }
}

}  // namespace berth::client
