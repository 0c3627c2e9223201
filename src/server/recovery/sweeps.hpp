#pragma once

#include <set>
#include <string>

#include "server/edit.hpp"

// A restore can lose an attachment that its node cannot report: one that was made just before its grant, was
// left just after its release, or is on a fenced node. These have it detached. Both are for a disk that is no
// longer in doubt, so a known node without a record of it does not use it.
namespace berth::server {

// `published` holds the plugin's names for the nodes that the provider lists for the disk.
void sweep_listed(Edit& edit, const CsiVolume& volume, const std::set<std::string>& published);

// For a plugin that has no such list, after each attach. If that keeps failing, the disk is detached from
// every other node, once.
void sweep_if_refused(Edit& edit, const CsiAttachment& attachment);

}  // namespace berth::server
