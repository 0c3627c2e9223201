#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// As much of ustar as a snapshot needs: plain files with short names.
namespace berth::snapshot {

// A member is its header, its content and its padding.
std::string tar_header(std::string_view name, uint64_t size);
std::string tar_padding(uint64_t size);
std::string tar_member(std::string_view name, std::string_view content);
std::string tar_end();

// Each member's content by its name, pointing into `tar`. Nothing if it is no whole archive.
using TarMembers = std::map<std::string_view, std::string_view>;
std::optional<TarMembers> read_tar(std::string_view tar);

}  // namespace berth::snapshot
