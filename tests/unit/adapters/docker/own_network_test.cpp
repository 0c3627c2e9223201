#include "docker/own_network.hpp"

#include <gtest/gtest.h>

namespace berth::docker {
namespace {

using drivers::OwnNetwork;

OwnNetwork in_network(std::string_view name, std::string_view ipv4, const RunNote& note = {}) {
  return *read_own_network(
      fmt::format(
          R"({{"NetworkSettings": {{"Networks": {{"{}": {{"IPAddress": "{}", "GlobalIPv6Address": "{}"}}}}}}}})",
          name, ipv4, ipv4.empty() ? "" : "fd00::2"),
      note);
}

TEST(ContainerNetwork, AnAddressIsPreferredOutsideTheDefaultBridge) {
  EXPECT_EQ(in_network("host", ""), OwnNetwork());
  EXPECT_EQ(in_network("bridge", "172.17.0.2"), (OwnNetwork{"172.17.0.2", false}));
  EXPECT_EQ(in_network("overlay", "10.1.0.2"), (OwnNetwork{"10.1.0.2", true}));
  EXPECT_EQ(in_network("bridge", "172.17.0.2",
                       {.advertises_ipv6 = 1, .mapped_labels = {"db"}, .mapped_ports = {6379}}),
            (OwnNetwork{"fd00::2", true, {{"db", 6379}}}));
}

}  // namespace
}  // namespace berth::docker
