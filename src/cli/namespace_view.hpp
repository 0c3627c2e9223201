#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/namespace.hpp"

namespace berth::cli {

std::string namespace_table(std::span<const Namespace> namespaces);
Report namespace_report(const Namespace& space);

}  // namespace berth::cli
