#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/provisioning/errands.hpp"

// What a provider has, through as many pages and as many controllers as it takes.
namespace berth::server {

struct PageRequest {
  int size = 0;  // 0 for all that is left.
  std::string token;
};

template <class T>
struct Listing {
  std::vector<T> items;
  std::string next_token;
  std::vector<std::string> warnings;  // One for each node that could not be asked.
};

template <class T>
using Listed = std::function<void(Result<Listing<T>>)>;

void list_disks(const Context& context, Errands& errands, const std::string& plugin_id,
                const PageRequest& page, Listed<csi::Volume> done);

void list_snapshots(const Context& context, Errands& errands, const std::string& plugin_id,
                    const PageRequest& page, StringMap secrets, Listed<csi::Snapshot> done);

}  // namespace berth::server
