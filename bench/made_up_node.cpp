#include "made_up_node.hpp"

#include "base/random.hpp"

namespace berth::bench {
namespace {

constexpr const char* made_up_plugin = "light";

CsiInfo plugin_on(const Node& node) {
  return {.plugin_id = made_up_plugin,
          .instance = node.id,
          .provider = "light.example",
          .provider_version = "1.0.0",
          .healthy = true,
          .state = CsiPluginState::ready,
          .requires_controller_plugin = true};
}

}  // namespace

Node made_up_node(int number) {
  const std::string ip = fmt::format("10.{}.{}.{}", number >> 16, (number >> 8) & 255, number & 255);
  SeededRandom random(number);
  Node node{.id = random.uuid(),
            .secret_id = random.uuid(),
            .name = fmt::format("light-{}", number),
            .datacenter = fmt::format("dc{}", (number % 3) + 1),
            .node_pool = "default",
            .http_addr = ip + ":4646"};
  node.attributes = {{"cpu.arch", "amd64"},          {"cpu.numcores", "64"},
                     {"cpu.totalcompute", "192000"}, {"driver.raw_exec", "1"},
                     {"kernel.arch", "x86_64"},      {"kernel.name", "linux"},
                     {"kernel.version", "6.1.0"},    {"memory.totalbytes", "274877906944"},
                     {"os.name", "debian"},          {"os.version", "12"},
                     {"unique.hostname", node.name}, {"unique.network.ip-address", ip}};
  node.meta = {{"rack", fmt::format("r{}", number % 100)}, {"disk", number % 10 == 0 ? "hdd" : "ssd"}};
  node.node_resources = {.cpu = {.cpu_shares = 192'000, .total_cpu_cores = 64},
                         .memory = {262'144},
                         .disk = {1'000'000},
                         .networks = {{.device = "eth0", .cidr = ip + "/32", .ip = ip, .m_bits = 10'000}}};
  node.drivers["raw_exec"] = {.detected = true, .healthy = true};
  node.csi_node_plugins[made_up_plugin] = plugin_on(node);
  node.csi_node_plugins[made_up_plugin].node_info = CsiNodeInfo{.id = node.name};
  if (number == 1) {
    node.csi_controller_plugins[made_up_plugin] = plugin_on(node);
    node.csi_controller_plugins[made_up_plugin].controller_info =
        CsiControllerInfo{.supports_create_delete = true, .supports_attach_detach = true};
  }
  return node;
}

}  // namespace berth::bench
