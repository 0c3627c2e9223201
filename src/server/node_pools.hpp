#pragma once

#include <string>

#include "server/edit.hpp"

namespace berth::server {

Status apply_node_pool(Edit& edit, NodePool pool);
Status delete_node_pool(Edit& edit, const std::string& name);

// Makes the pool that a node names, unless it exists.
void open_node_pool(Edit& edit, const std::string& name);

// Makes the built-in pools and those of all stored nodes, unless they exist.
void open_missing_pools(Edit& edit);

}  // namespace berth::server
