#include "csi/calls.hpp"

namespace berth::csi {

std::string_view rpc_of(const Call& call) {
  return std::visit([]<class T>(const T&) { return T::rpc; }, call);
}

Capability capability_for(const VolumeCapability& modes, const std::optional<CsiMountOptions>& options,
                          bool knows_newer_modes) {
  Capability capability{.attachment_mode = modes.attachment_mode, .access_mode = modes.access_mode};
  const bool is_newer =
      modes.access_mode == "single-node-single-writer" || modes.access_mode == "single-node-multi-writer";
  if (is_newer && !knows_newer_modes) capability.access_mode = "single-node-writer";
  if (options && modes.attachment_mode == "file-system") {
    capability.fs_type = options->fs_type;
    capability.mount_flags = options->mount_flags;
  }
  return capability;
}

}  // namespace berth::csi
