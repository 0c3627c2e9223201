#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/provisioning/admission.hpp"
#include "server/provisioning/errands.hpp"

// What a plugin is asked about a disk that exists, before a volume may name it.
namespace berth::server {

struct DiskFindings {
  std::optional<csi::Volume> disk;  // If the plugin described it.
  std::vector<std::string> warnings;
};

// Makes the admission's inquiry, which must not be `none`.
void inspect_disk(const Context& context, Errands& errands, Admission admission,
                  std::function<void(Result<DiskFindings>)> done);

// Takes over the disk's size and topology, and its context unless the volume has one.
void adopt(CsiVolume& volume, const csi::Volume& disk);

}  // namespace berth::server
