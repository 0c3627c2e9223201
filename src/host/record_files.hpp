#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// Small files that the agent keeps in its own directories. All of these block.
namespace berth::host {

// The error is `not_found` if there is no such file, and `too_large` beyond 16 MiB.
Result<std::string> read_record(const std::string& path);

enum class Survives : uint8_t { crash, power_cut };

// A reader sees all of the old content or all of the new. Makes the file's directory if that is missing.
// Anybody who can reach the file may read it.
Status write_record(const std::string& path, std::string_view content, Survives survives);

// Makes the names in it last through a power cut. The reason for a failure is in errno.
bool sync_directory(const std::string& path);

// That it does not exist is no error.
Status remove_record(const std::string& path);

// Sorted. None if the directory cannot be read.
std::vector<std::string> names_in(const std::string& directory);

bool is_executable_file(const std::string& path);

}  // namespace berth::host
