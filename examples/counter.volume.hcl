# A volume from the built-in plugin, for counter.nomad.hcl. The agent must be root.
#
#   berth volume create examples/counter.volume.hcl
type         = "csi"
id           = "counter"
name         = "counter"
plugin_id    = "local"
capacity_min = "64MiB"

capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}
