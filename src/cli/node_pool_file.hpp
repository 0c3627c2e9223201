#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "model/node_pool.hpp"

namespace berth::cli {

// Reads one `node_pool` block, or the API's JSON. Nothing, with errors in `diagnostics`, if the file is at
// fault.
std::optional<NodePool> parse_node_pool_file(const std::string& name, std::string_view bytes,
                                             bool insist_on_json, Diagnostics& diagnostics);

}  // namespace berth::cli
