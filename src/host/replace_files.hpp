#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "client/task_files.hpp"

namespace berth::host {

// Writes each beside its place, making directories on the way, and then renames them all. It blocks.
Status replace_files(const std::string& alloc_root, const std::vector<client::TaskFile>& files);

}  // namespace berth::host
