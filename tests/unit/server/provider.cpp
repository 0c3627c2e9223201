#include "provider.hpp"

#include <algorithm>

#include "csi/codec.hpp"

namespace berth::server {
namespace {

using csi::Code;
using Answer = csi::Outcome<csi::Reply>;

csi::Volume* disk_with(FakeProvider& provider, const ExternalId& id) {
  for (auto& [name, disk] : provider.disks) {
    if (disk.id == id) return &disk;
  }
  return nullptr;
}

// Two entries a page, whatever is asked.
template <class Page, class Item>
Answer page_of(const std::map<std::string, Item>& all, const std::string& token) {
  std::vector<Item> items;
  auto entry = all.lower_bound(token);
  for (; entry != all.end() && items.size() < 2; ++entry) {
    items.push_back(entry->second);
  }
  return csi::Reply(Page{items, entry == all.end() ? "" : entry->first});
}

template <class Request>
Answer work(FakeProvider& /*provider*/, const Request& /*request*/) {
  return csi::Failure{Code::unimplemented, "not here"};
}

Answer work(FakeProvider& provider, const csi::CreateVolume& request) {
  const auto [entry, is_new] = provider.disks.try_emplace(request.name.text);
  if (is_new) {
    entry->second = {.id = {provider.id_prefix + std::to_string(++provider.made)},
                     .capacity_bytes = request.range.required_bytes,
                     .context = {{"pool", "a"}}};
  }
  return csi::Reply(entry->second);
}

Answer work(FakeProvider& provider, const csi::DeleteVolume& request) {
  std::erase_if(provider.disks, [&](const auto& entry) { return entry.second.id == request.volume; });
  return csi::Reply(csi::Nothing{});
}

Answer work(FakeProvider& provider, const csi::ValidateVolumeCapabilities& request) {
  if (disk_with(provider, request.volume) == nullptr) return csi::Failure{Code::not_found, "no such disk"};
  return csi::Reply(
      provider.validation.value_or(csi::Validation{.confirmed = true, .capabilities = request.capabilities}));
}

Answer work(FakeProvider& provider, const csi::ListVolumes& request) {
  if (request.starting_token.empty()) ++provider.listings;
  if (!request.starting_token.empty() && provider.listings <= provider.expiring_listings) {
    return csi::Failure{Code::aborted, "the token has expired"};
  }
  return page_of<csi::VolumePage>(provider.disks, request.starting_token);
}

Answer work(FakeProvider& provider, const csi::ControllerGetVolume& request) {
  const csi::Volume* disk = disk_with(provider, request.volume);
  if (disk == nullptr) return csi::Failure{Code::not_found, "no such disk"};
  return csi::Reply(*disk);
}

Answer work(FakeProvider& provider, const csi::ControllerExpandVolume& request) {
  disk_with(provider, request.volume)->capacity_bytes = request.range.required_bytes;
  return csi::Reply(csi::Expanded{request.range.required_bytes, true});
}

Answer work(FakeProvider& provider, const csi::CreateSnapshot& request) {
  csi::Snapshot& snapshot = provider.snapshots[request.name];
  snapshot = {.id = provider.id_prefix + request.name,
              .source = request.volume,
              .ready = provider.calls_until_ready-- <= 0};
  return csi::Reply(snapshot);
}

Answer work(FakeProvider& provider, const csi::DeleteSnapshot& request) {
  std::erase_if(provider.snapshots,
                [&](const auto& entry) { return entry.second.id == request.snapshot_id; });
  return csi::Reply(csi::Nothing{});
}

Answer work(FakeProvider& provider, const csi::ListSnapshots& request) {
  return page_of<csi::SnapshotPage>(provider.snapshots, request.starting_token);
}

}  // namespace

Answer FakeProvider::answer(const csi::Call& call) {
  calls.push_back(call);
  const auto do_work = [&] {
    return std::visit([this](const auto& request) { return work(*this, request); }, call);
  };
  std::deque<Fault>& due = faults[csi::rpc_of(call)];
  if (due.empty()) return do_work();
  const Fault fault = due.front();
  due.pop_front();
  if (fault.after_work) std::ignore = do_work();
  return fault.failure;
}

FakeProvider& ProvisioningTest::add_plugin_node(const std::function<void(Node&)>& adjust) {
  FakeProvider& provider = providers.emplace_back();
  ScriptedNode& node =
      *nodes.emplace_back(std::make_unique<ScriptedNode>(executor, static_cast<int>(nodes.size()) + 1));
  const CsiInfo instance{.plugin_id = "p",
                         .instance = "instance-" + node.hello.node.name,
                         .healthy = true,
                         .state = CsiPluginState::ready,
                         .requires_controller_plugin = true};
  (node.hello.node.csi_controller_plugins["p"] = instance).controller_info = able_controller;
  (node.hello.node.csi_node_plugins["p"] = instance).node_info = {.id = node.hello.node.name,
                                                                  .supports_expand = true};
  if (adjust) adjust(node.hello.node);
  node.answer = [&provider](const Request& request) {
    return Response{.body = csi::encode_outcome(provider.answer(*csi::decode_call(request.body)))};
  };
  node.connect(*server);
  return provider;
}

FakeProvider& ProvisioningTest::add_local_node() {
  FakeProvider& provider = add_plugin_node([](Node& node) {
    node.csi_controller_plugins["p"].requires_topologies = node.csi_node_plugins["p"].requires_topologies =
        true;
    node.csi_controller_plugins["p"].controller_info->supports_clone = true;
    node.csi_node_plugins["p"].node_info->accessible_topology = {.segments = {{"berth.node", node.id}}};
  });
  provider.id_prefix = nodes.back()->hello.node.id + ".";
  return provider;
}

void ProvisioningTest::restart_and_reconnect() {
  restart();
  for (const auto& node : nodes) {
    node->connect(*server);
  }
}

CsiVolume ProvisioningTest::spec(const std::string& id) {
  return {.id = {id},
          .name = {id + "-name"},
          .plugin_id = "p",
          .requested_capacity_min = 100,
          .requested_capabilities = {{"file-system", "single-node-writer"}},
          .secrets = {{"token", "hunter2"}}};
}

std::string ProvisioningTest::body_of(const CsiVolume& volume) {
  return to_json(CsiVolumesMessage{.volumes = {volume}}, JsonStyle::stored);
}

Response ProvisioningTest::wait_for(const Exchange& exchange) {
  for (Duration waited{}; !exchange->ended && waited < 1min; waited += 100ms) {
    executor.advance(100ms);
  }
  EXPECT_TRUE(exchange->ended) << "a request waits a bounded time";
  return exchange->response;
}

std::string ProvisioningTest::volume_block(const std::string& more, const std::string& source) {
  return fmt::format(R"(
    volume "{0}" {{
      type            = "csi"
      source          = "{0}"
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
      {1}
    }})",
                     source, more);
}

}  // namespace berth::server
