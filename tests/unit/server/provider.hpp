#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "csi/plugin.hpp"
#include "harness.hpp"
#include "model/csi_messages.hpp"

namespace berth::server {

// The controller of a plugin, which keeps its disks and snapshots in memory.
struct FakeProvider {
  struct Fault {
    csi::Failure failure;
    bool after_work = false;
  };

  csi::Outcome<csi::Reply> answer(const csi::Call& call);

  template <class Request>
  std::vector<Request> calls_of() const {
    std::vector<Request> found;
    for (const csi::Call& call : calls) {
      if (const auto* request = std::get_if<Request>(&call)) found.push_back(*request);
    }
    return found;
  }

  std::string id_prefix = "disk-";
  int made = 0;
  std::map<std::string, csi::Volume> disks;              // By name.
  std::map<std::string, csi::Snapshot> snapshots;        // By name.
  int calls_until_ready = 0;                             // Of CreateSnapshot.
  int listings = 0;                                      // Of disks, from the start.
  int expiring_listings = 0;                             // The tokens of so many are no good.
  std::optional<csi::Validation> validation;             // If unset, it confirms what it is asked.
  std::map<std::string_view, std::deque<Fault>> faults;  // By RPC. Each strikes once.
  std::vector<csi::Call> calls;
};

class ProvisioningTest : public ServerTest {
 protected:
  static constexpr CsiControllerInfo able_controller{.supports_create_delete = true,
                                                     .supports_list_volumes = true,
                                                     .supports_create_delete_snapshot = true,
                                                     .supports_list_snapshots = true,
                                                     .supports_expand = true};

  // A node with a monolith of the plugin "p", which `adjust` may change.
  FakeProvider& add_plugin_node(const std::function<void(Node&)>& adjust = {});
  // One whose controller knows only its own node's disks.
  FakeProvider& add_local_node();

  void restart_and_reconnect();

  static CsiVolume spec(const std::string& id = "data");
  static std::string body_of(const CsiVolume& volume);

  // These let time pass until the answer has come.
  Response wait_for(const Exchange& exchange);
  Response ask(std::string_view line, std::string body = "") {
    return wait_for(begin(line, std::move(body)));
  }
  Response create(const CsiVolume& volume) {
    return ask("PUT /v1/volume/csi/" + volume.id.text + "/create", body_of(volume));
  }
  Response enroll(const CsiVolume& volume) {
    return ask("PUT /v1/volume/csi/" + volume.id.text, body_of(volume));
  }

  Ref<CsiVolume> stored(const std::string& id = "data") const {
    return state().find<CsiVolume>(store::volume_key("default", {id}));
  }

  static std::string volume_block(const std::string& more = "", const std::string& source = "data");

  std::deque<FakeProvider> providers;
};

}  // namespace berth::server
