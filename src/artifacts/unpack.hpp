#pragma once

#include "artifacts/settings.hpp"
#include "artifacts/tree.hpp"
#include "base/result.hpp"

// Both read `packed` from where it stands, and stop at the settings' limits.
namespace berth::artifacts {

// A tar or zip archive, compressed or not, into an empty directory.
Status unpack_archive(const Descriptor& packed, const Descriptor& directory, const Settings& settings);

// One compressed file.
Status decompress(const Descriptor& packed, const Place& file, const Settings& settings);

}  // namespace berth::artifacts
