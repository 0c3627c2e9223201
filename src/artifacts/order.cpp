#include "artifacts/order.hpp"

#include "base/json.hpp"

namespace berth::client {

BOOST_DESCRIBE_STRUCT(ArtifactRequest, (),
                      (source, options, headers, mode, insecure, alloc_root, task, index, destination, owner))

}  // namespace berth::client

namespace berth::artifacts {

BOOST_DESCRIBE_STRUCT(Settings, (),
                      (http_timeout, git_timeout, max_download_bytes, max_unpacked_bytes, max_unpacked_files,
                       inspect_links, isolate, extra_paths, inherited_variables))
BOOST_DESCRIBE_STRUCT(Order, (), (request, settings))

std::string write_order(const Order& order) {
  return to_json(order);
}

Result<Order> read_order(std::string_view text) {
  return from_json<Order>(text);
}

}  // namespace berth::artifacts
