#pragma once

#include <string>

#include "base/result.hpp"

// Network namespaces that a mount keeps alive, as with `ip netns`. All of these block.
namespace berth::cni {

// Whether this process has the privileges to make one.
bool can_make_namespaces();

bool is_namespace(const std::string& path);

// With its loopback interface up.
Status make_namespace(const std::string& path);

// That it is gone, or was only begun, is no error.
Status remove_namespace(const std::string& path);

}  // namespace berth::cni
