#pragma once

#include <string>

#include "server/edit.hpp"

namespace berth::server {

Status check_namespace_name(std::string_view name);

Status apply_namespace(Edit& edit, Namespace space);
Status delete_namespace(Edit& edit, const std::string& name);

// Whether the job's namespace exists, and allows its drivers and network modes.
Status namespace_admits(const store::State& state, const Job& job);

}  // namespace berth::server
