#pragma once

#include <optional>

#include "agent/remembered_attributes.hpp"
#include "agent/surroundings.hpp"
#include "api/router.hpp"
#include "client/client.hpp"
#include "host/volume_store.hpp"

namespace berth::agent {

// A client's host volumes, static and dynamic.
class NodeVolumes {
 public:
  // Adds the static ones to `node`, and the dynamic ones and the server's calls for them to `dependencies`.
  Status open(const Surroundings& around, Node& node, client::Dependencies& dependencies);

  // Before the loop runs.
  void report_to(client::Client& client);

 private:
  client::Client* client_ = nullptr;
  RememberedAttributes versions_;
  api::Router router_;
  std::optional<host::VolumePlugins> plugins_;
  std::optional<host::VolumeStore> store_;
};

}  // namespace berth::agent
