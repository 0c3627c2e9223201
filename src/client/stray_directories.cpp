#include "client/stray_directories.hpp"

#include <set>
#include <string>

#include "base/log.hpp"
#include "client/mount_points.hpp"
#include "client/mount_steps.hpp"

namespace berth::client {
namespace {

std::set<std::string> directories_of(const std::vector<volumes::MountRecord>& records) {
  std::set<std::string> known;
  for (const volumes::MountRecord& record : records) {
    known.insert(staging_directory(record.attachment_id));
    for (const auto& [claim_id, publication] : record.publications) {
      known.insert(target_directory(claim_id));
    }
  }
  return known;
}

void log_failure(const Status& cleared) {
  if (cleared) return;
  log::error(
      "client: cannot remove a volume's directory that neither this node nor the servers have a record of: "
      "{}. Its disk may be in use elsewhere; unmount it, or reboot the machine",
      cleared.error().message);
}

}  // namespace

void sweep_stray_directories(const Dependencies& dependencies,
                             const std::vector<volumes::MountRecord>& records) {
  MountPoints* points = dependencies.mount_points;
  if (points == nullptr) return;
  const std::set<std::string> known = directories_of(records);
  for (const std::string& plugin : points->names_in(dependencies.csi_volumes_dir)) {
    const std::string root = fmt::format("{}/{}/", dependencies.csi_volumes_dir, plugin);
    // Whatever else is in the root is the plugin's own affair.
    for (const std::string& parent : {staging_directory(""), target_directory("")}) {
      for (const std::string& id : points->names_in(root + parent)) {
        if (!known.contains(parent + id)) points->clear(root + parent + id, log_failure);
      }
    }
  }
}

}  // namespace berth::client
