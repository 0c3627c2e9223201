#include <filesystem>
#include <string>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cni/catalog.hpp"
#include "cni/name_files.hpp"
#include "cni/records.hpp"
#include "cni/rules.hpp"
#include "support/scratch_directory.hpp"

namespace berth::cni {
namespace {

using berth::testing::ScratchDirectory;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

TEST(NetworkList, GivesPortsOnlyToAPluginThatAsksForThem) {
  const Result<NetworkList> network =
      parse_network_list(R"({"cniVersion": "1.0.0", "name": "lab", "plugins": [
      {"type": "ptp", "mtu": 1400}, {"type": "portmap", "capabilities": {"portMappings": true}}]})");
  ASSERT_TRUE(network);
  const List<PortMapping> ports{{.value = 20000, .to = 80, .host_ip = "10.0.0.1"}};
  EXPECT_EQ(plugin_input(*network, network->plugins[0], ports, {}),
            R"({"cniVersion":"1.0.0","mtu":1400,"name":"lab","type":"ptp"})");
  const std::string second = plugin_input(*network, network->plugins[1], ports, {R"({"ips":[]})"});
  EXPECT_THAT(second, HasSubstr(R"("prevResult":{"ips":[]})"));
  EXPECT_THAT(second,
              HasSubstr(R"({"hostPort":20000,"containerPort":80,"protocol":"udp","hostIP":"10.0.0.1"})"));
}

TEST(NetworkList, RefusesWhatCannotRun) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"type": "ptp"})", "cannot name a network"},
      {R"({"name": "a", "plugins": []})", "has no type"},
      {R"({"name": "a", "plugins": [null]})", "has no type"},
      {R"({"name": "a", "type": "../sh"})", "is a path"},
      {R"({"name": "a", "plugins": 3})", "expected"},
  };
  for (const auto& [json, words] : cases) {
    const Result<NetworkList> network = parse_network_list(json);
    EXPECT_THAT(network ? "accepted" : network.error().message, HasSubstr(words)) << json;
  }
}

TEST(NetworkList, ReadsTheAddressesInsideTheNamespace) {
  const auto status = parse_result({R"({
      "interfaces": [{"name": "br0"}, {"name": "lo", "sandbox": "/n"}, {"name": "net1", "sandbox": "/n"}],
      "ips": [{"address": "10.0.0.1/24", "interface": 0}, {"address": "127.0.0.1/8", "interface": 1},
              {"address": "fd00::2/64", "interface": 2}, {"address": "10.0.0.2/24", "interface": 2}],
      "dns": {}})"});
  EXPECT_EQ(*status, (AllocNetworkStatus{"net1", "10.0.0.2", "fd00::2"}));
  EXPECT_EQ(parse_result({R"({"ip4": {"ip": "10.1.0.5/16"}})"})->address, "10.1.0.5");
  EXPECT_EQ(parse_result({R"({"ips": [{"address": "fd00::9/64", "interface": 7}]})"})->address, "fd00::9");
  EXPECT_FALSE(parse_result({"[1]"}));
}

TEST(NetworkList, ReadsWhatPluginsSay) {
  EXPECT_EQ(parse_plugin_version("CNI bridge plugin v1.6.2\nCNI protocol versions supported: 0.1.0"),
            "v1.6.2");
  EXPECT_EQ(parse_plugin_version("CNI bridge plugin version unknown\nsupported: 0.1.0"), "unknown");
  EXPECT_EQ(plugin_problem({.exit_code = 1, .output = R"({"msg": "no room", "details": "all leased"})"}),
            "no room; all leased");
  EXPECT_THAT(plugin_problem({.exit_code = 2, .errors = "panic"}), HasSubstr("panic"));
}

TEST(Bridge, NamesTheSettingThatIsWrong) {
  EXPECT_TRUE(validate({.subnet_ipv6 = "fd00::/112"}));
  const std::pair<BridgeOptions, const char*> cases[] = {
      {{.name = "a-name-that-is-too-long"}, "bridge_network_name"},
      {{.subnet = "fd00::/64"}, "not an IPv4 subnet"},
      {{.subnet = "10.0.0.7/24"}, "write 10.0.0.0/24"},
      {{.subnet = "10.0.0.0/31"}, "no room"},
      {{.subnet_ipv6 = "soon"}, "bridge_network_subnet_ipv6"},
  };
  for (const auto& [options, words] : cases) {
    const Status status = validate(options);
    EXPECT_THAT(status ? "accepted" : status.error().message, HasSubstr(words));
  }
}

TEST(Catalog, OffersOnlyNetworksWhosePluginsExist) {
  const ScratchDirectory scratch;
  scratch.write("bin/ptp", "");
  std::filesystem::permissions(scratch / "bin/ptp", std::filesystem::perms::owner_all);
  scratch.write("bin/host-local", "");
  scratch.write("config/10.conf", R"({"name": "whole", "type": "ptp"})");
  scratch.write("config/20.json", R"({"name": "partial", "type": "ptp", "ipam": {"type": "host-local"}})");
  scratch.write("config/30.txt", R"({"name": "note", "type": "ptp"})");
  EXPECT_THAT(
      find_networks({.plugin_path = scratch / "none:" + scratch / "bin", .config_dir = scratch / "config"}),
      ElementsAre(Key("cni/whole"), Key("none")));
}

TEST(Rules, RemovesOneAllocationsRulesAndNoSharedChain) {
  const std::string listing = R"(-N CNI-HOSTPORT-DNAT
-A POSTROUTING -s 10.0.0.2/32 -m comment --comment "name: \"n\" id: \"a1\"" -j CNI-0123456789abcdef01234567
-A POSTROUTING -s 10.0.0.3/32 -m comment --comment "name: \"n\" id: \"a12\"" -j CNI-ffffffffffffffffffffffff
-A CNI-HOSTPORT-DNAT -m comment --comment "dnat name: \"n\" id: \"a1\"" -j CNI-DN-0123456789abcdef01234
)";
  EXPECT_EQ(removal_script(listing, "a1"), R"(*nat
-D POSTROUTING -s 10.0.0.2/32 -m comment --comment "name: \"n\" id: \"a1\"" -j CNI-0123456789abcdef01234567
-D CNI-HOSTPORT-DNAT -m comment --comment "dnat name: \"n\" id: \"a1\"" -j CNI-DN-0123456789abcdef01234
-F CNI-0123456789abcdef01234567
-X CNI-0123456789abcdef01234567
-F CNI-DN-0123456789abcdef01234
-X CNI-DN-0123456789abcdef01234
COMMIT
)");
  EXPECT_EQ(removal_script(listing, "a2"), "");
}

TEST(Records, ForgetTheResultOfAnotherBoot) {
  const ScratchDirectory scratch;
  const std::string directory = scratch / "a1";
  EXPECT_FALSE(*load_record(directory, "one"));
  ASSERT_TRUE(save_intent(directory, {.network = bridge_network({})}));
  ASSERT_TRUE(save_progress(directory, {.boot_id = "one", .plugins_begun = 2, .result = {R"({"ips":[]})"}}));
  EXPECT_EQ((*load_record(directory, "one"))->progress.plugins_begun, 2U);

  const Progress later = (*load_record(directory, "two"))->progress;
  EXPECT_EQ(later.plugins_begun, 3U);
  EXPECT_EQ(later.result.text, "");

  scratch.write("a1/network.json", std::string(40, '\0'));
  EXPECT_EQ((*load_record(directory, "one"))->progress.plugins_begun, 0U);
  scratch.write("a1/network.json", R"({"Format": 2})");
  EXPECT_THAT(load_record(directory, "one").error().message, HasSubstr("newer version"));
}

TEST(NameFiles, TakeFromTheHostWhatTheJobLeavesOut) {
  const DnsConfig host = without_local_servers(parse_resolv_conf(
      "# note\nnameserver 127.0.0.53\nnameserver\t10.0.0.2 # ours\nsearch a.test  b.test\noptions edns0\n"));
  EXPECT_EQ(format_resolv_conf(complete_dns({.options = {"ndots:2"}}, host)),
            "nameserver 10.0.0.2\nsearch a.test b.test\noptions ndots:2\n");
  EXPECT_THAT(format_hosts("web", {.address = "10.0.0.9"}), HasSubstr("\n10.0.0.9 web\n"));
}

}  // namespace
}  // namespace berth::cni
