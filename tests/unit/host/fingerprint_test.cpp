#include "host/fingerprint.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "host/cloud_fingerprint.hpp"

namespace berth::host {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Pair;

Machine example_machine() {
  const auto at = [](const char* name, const char* cidr, bool routed = false) {
    return netaddr::Interface{name, *netaddr::parse_network(cidr), {"up"}, routed};
  };
  return {
      .hostname = "box",
      .kernel_arch = "aarch64",
      .core_mhz = 2000,
      .cores = {0, 1, 2, 3},
      .allowed_cores = {0, 1, 2},
      .memory_bytes = int64_t{8} << 30,
      .volume_bytes = int64_t{100} << 30,
      .interfaces = {at("lo", "127.0.0.1/8"), at("eth0", "fe80::1/64", true), at("eth0", "fd00::5/64", true),
                     at("eth0", "10.0.0.5/24", true), at("wg0", "100.64.0.7/32"), at("odd", "fe80::2/64")},
      .link_mbits = {{"eth0", 2500}}};
}

Node described(const FingerprintOptions& options, Node node = {}) {
  EXPECT_TRUE(fingerprint(example_machine(), options, node));
  return node;
}

std::vector<std::string> networks_of(const Node& node) {
  std::vector<std::string> lines;
  for (const NodeNetwork& network : node.node_resources.networks) {
    lines.push_back(fmt::format("{} {} {}", network.host_network, network.cidr, network.m_bits));
  }
  return lines;
}

TEST(Fingerprint, DescribesTheMachine) {
  const Node node = described({.reserved_compute = 500, .reserved_cores = "0"});
  EXPECT_THAT(
      node.attributes,
      IsSupersetOf({Pair("cpu.arch", "arm64"), Pair("cpu.numcores", "4"), Pair("cpu.reservablecores", "2"),
                    Pair("cpu.totalcompute", "8000"), Pair("cpu.usablecompute", "5500"),
                    Pair("unique.hostname", "box"), Pair("unique.network.ip-address", "10.0.0.5")}));
  EXPECT_THAT(node.node_resources.cpu.reservable_cpu_cores, ElementsAre(1, 2));
  EXPECT_EQ(node.node_resources.memory.memory_mb, 8192);
  EXPECT_EQ(node.node_resources.disk.disk_mb, 102400);
}

TEST(Fingerprint, HonoursOverridesAndFilters) {
  const Node node = described(
      {.filter = {.denied = {"host"}}, .total_compute = 99, .reservable_cores = "3-9", .memory_mb = 7});
  EXPECT_EQ(node.node_resources.cpu, (NodeCpu{99, 4, {3}}));
  EXPECT_EQ(node.node_resources.memory.memory_mb, 7);
  EXPECT_FALSE(node.attributes.contains("unique.hostname"));
  EXPECT_THAT(described({.filter = {.allowed = {"arch"}}}).attributes,
              ElementsAre(Pair("cpu.arch", "arm64")));
}

TEST(Fingerprint, ChoosesAddresses) {
  EXPECT_THAT(networks_of(described({})),
              ElementsAre("default 10.0.0.5/32 2500", "default fd00::5/128 2500"));
  EXPECT_THAT(described({.preferred_family = "ipv6"}).attributes,
              Contains(Pair("unique.network.ip-address", "fd00::5")));
  EXPECT_THAT(networks_of(described({.interface = "odd"})), ElementsAre("default fe80::2/128 1000"));
  EXPECT_THAT(networks_of(described({.interface = "odd", .allow_link_local = false})), ElementsAre());

  Node node{.host_networks = {{"vpn", {.name = "vpn", .cidr = "100.64.0.0/10"}}}};
  EXPECT_THAT(networks_of(described({.interface = "lo"}, node)),
              ElementsAre("default 127.0.0.1/32 1000", "vpn 100.64.0.7/32 1000"));
  const Status missing = fingerprint(example_machine(), {.interface = "eth9"}, node);
  ASSERT_FALSE(missing);
  EXPECT_THAT(missing.error().message, HasSubstr("eth0 10.0.0.5"));
}

TEST(Fingerprint, InspectsThisMachine) {
  const Machine machine = inspect_machine("/");
  EXPECT_EQ(machine.kernel_name, "linux");
  EXPECT_FALSE(machine.allowed_cores.empty());
  EXPECT_GT(machine.memory_bytes, 0);
  EXPECT_EQ(boot_id().size(), 36);
}

// A DMI directory, and a metadata service that is only a function.
class Cloud : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  void write_dmi(const std::string& file, const std::string& text) {
    std::ofstream(directory_ + "/" + file) << text << "\n";
  }

  Node probe(const NameFilter& filter = {}) {
    const auto fetch = [this](const std::string& base_url, const Request& request) -> Result<Response> {
      asked_.push_back(request);
      if (down_) return failure("timed out");
      const auto item = items_.find(base_url + request.target);
      return item == items_.end() ? Response{.status = 404} : Response{.body = item->second};
    };
    const StringMap urls = {
        {"AWS_ENV_URL", "aws"}, {"GCE_ENV_URL", "gce/"}, {"AZURE_ENV_URL", "az"}, {"DO_ENV_URL", "do"}};
    Node node;
    fingerprint_cloud({directory_, urls, fetch}, filter, node);
    return node;
  }

  std::string directory_ = ::testing::TempDir() + "dmi-XXXXXX";
  StringMap items_;
  std::vector<Request> asked_;
  bool down_ = false;
};

TEST_F(Cloud, IsNotAskedUnlessNamedAndPermitted) {
  probe();
  write_dmi("sys_vendor", "Microsoft Corporation");
  probe();
  write_dmi("sys_vendor", "Amazon EC2");
  probe({.denied = {"env_aws"}});
  probe({.allowed = {"cpu", "env_gce"}});
  EXPECT_TRUE(asked_.empty());
}

TEST_F(Cloud, IsGivenUpWhenSilent) {
  write_dmi("sys_vendor", "DigitalOcean");
  down_ = true;
  EXPECT_TRUE(probe().attributes.empty());
  EXPECT_EQ(asked_.size(), 1);
}

TEST_F(Cloud, Aws) {
  write_dmi("bios_version", "4.11.amazon");
  items_ = {{"aws/api/token", "pass"},
            {"aws/meta-data/instance-id", "i-1\n"},
            {"aws/meta-data/placement/availability-zone", "eu-1a"}};
  const Node node = probe();
  EXPECT_THAT(node.attributes, ElementsAre(Pair("platform.aws.placement.availability-zone", "eu-1a"),
                                           Pair("unique.platform.aws.instance-id", "i-1")));
  EXPECT_THAT(node.links, ElementsAre(Pair("aws.ec2", "eu-1a.i-1")));
  EXPECT_EQ(asked_.front().method, "PUT");
  EXPECT_THAT(asked_.back().headers, Contains(Pair("x-aws-ec2-metadata-token", "pass")));
}

TEST_F(Cloud, Gce) {
  write_dmi("product_name", "Google Compute Engine");
  items_ = {
      {"gce/zone", "projects/1/zones/us-b"},
      {"gce/tags", R"(["web", "unique.one"])"},
      {"gce/attributes/?recursive=true", "not JSON"},
      {"gce/network-interfaces/?recursive=true",
       R"([{"network": "p/n/main", "ip": "10.0.0.2", "accessConfigs": [{"externalIp": "192.0.2.1"}]}])"}};
  EXPECT_THAT(probe().attributes,
              ElementsAre(Pair("platform.gce.network.main", "true"), Pair("platform.gce.tag.web", "true"),
                          Pair("platform.gce.zone", "us-b"),
                          Pair("unique.platform.gce.network.main.external-ip.0", "192.0.2.1"),
                          Pair("unique.platform.gce.network.main.ip", "10.0.0.2"),
                          Pair("unique.platform.gce.tag.one", "true")));
}

TEST_F(Cloud, Azure) {
  write_dmi("chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77");
  items_ = {
      {"az/compute/vmSize?api-version=2019-06-04&format=text", "B2s"},
      {"az/compute/tagsList?api-version=2019-06-04&format=json", R"([{"name": "env", "value": "prod"}])"}};
  EXPECT_THAT(probe().attributes,
              ElementsAre(Pair("platform.azure.tag.env", "prod"), Pair("platform.azure.vm-size", "B2s")));
}

TEST_F(Cloud, DigitalOcean) {
  write_dmi("sys_vendor", "DigitalOcean");
  items_ = {{"do/region", "ams3"}, {"do/interfaces/private/0/ipv4/address", "10.0.0.3"}};
  EXPECT_THAT(probe().attributes, ElementsAre(Pair("platform.digitalocean.region", "ams3"),
                                              Pair("unique.platform.digitalocean.private-ipv4", "10.0.0.3")));
}

}  // namespace
}  // namespace berth::host
