#pragma once

#include <string_view>

// What `volume init` writes.
namespace berth::cli::examples {

inline constexpr std::string_view host_hcl = R"(type = "host"
name = "example"

# mkdir makes a directory. Other plugins are programs in the client's host_volume_plugin_dir.
plugin_id = "mkdir"
parameters {
  mode = "0755"
}

# For plugins that can set a size.
# capacity_min = "1GiB"
# capacity_max = "2GiB"

# Without node_id, the volume goes to any node that fits node_pool and the constraints.
constraint {
  attribute = "${attr.kernel.name}"
  value     = "linux"
}

# One block for each way in which jobs may use it.
capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}
)";

inline constexpr std::string_view host_json = R"({
  "type": "host",
  "name": "example",
  "plugin_id": "mkdir",
  "parameters": {"mode": "0755"},
  "constraint": [{"attribute": "${attr.kernel.name}", "value": "linux"}],
  "capability": [{"access_mode": "single-node-writer", "attachment_mode": "file-system"}]
}
)";

inline constexpr std::string_view csi_hcl = R"(type = "csi"
id   = "example" # What jobs give as a volume's source.
name = "example" # What the provider is asked to call the disk.

# local is built in, and keeps a disk on one node. `berth plugin status` lists the others.
plugin_id = "local"

# For `berth volume register`: the provider's own ID for a disk that exists.
# external_id = "vol-0123456789abcdef0"

# For `berth volume create`: one of these fills the new disk.
# snapshot_id = "snap-0123456789abcdef0"
# clone_id    = "vol-0123456789abcdef0"

# To grow the volume, raise capacity_min and submit the file again.
capacity_min = "100MiB"
capacity_max = "1GiB"

# One block for each way in which jobs may use it.
capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}

mount_options {
  fs_type     = "ext4"
  mount_flags = ["noatime"]
}

# Where the disk must be usable, in the plugin's own terms.
# topology_request {
#   required {
#     topology { segments { zone = "eu-west-1a" } }
#   }
# }

# The plugin's documentation says what these take. Secrets are stored, and never shown.
# parameters { type = "ssd" }
# secrets { password = "..." }
)";

inline constexpr std::string_view csi_json = R"({
  "type": "csi",
  "id": "example",
  "name": "example",
  "plugin_id": "local",
  "capacity_min": "100MiB",
  "capacity_max": "1GiB",
  "capability": [{"access_mode": "single-node-writer", "attachment_mode": "file-system"}],
  "mount_options": {"fs_type": "ext4", "mount_flags": ["noatime"]}
}
)";

}  // namespace berth::cli::examples
