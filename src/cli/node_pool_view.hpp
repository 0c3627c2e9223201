#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/node_pool.hpp"

namespace berth::cli {

std::string node_pool_table(std::span<const NodePool> pools);
Report node_pool_report(const NodePool& pool);

}  // namespace berth::cli
