#pragma once

#include <memory>
#include <string>

#include "client/identity_backup.hpp"

namespace berth::host {

// Keeps each value as the target of a symbolic link in `directory`, which it makes for its own user alone.
// A target this short lives in the inode, so it is journaled, and a power cut cannot leave it empty or
// zeroed.
std::unique_ptr<client::IdentityBackup> make_identity_links(std::string directory);

}  // namespace berth::host
