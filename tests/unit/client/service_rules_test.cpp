#include <gtest/gtest.h>

#include "client/check_rules.hpp"
#include "client/service_address.hpp"

namespace berth::client {
namespace {

std::string endpoint(const Whereabouts& where, const std::string& mode, const std::string& port,
                     const std::string& address = "") {
  const Result<Endpoint> found = find_endpoint(where, mode, port, address);
  return found ? fmt::format("{} {}", found->address, found->port) : "error";
}

TEST(ServiceAddress, EachModeHasItsAddressAndPort) {
  Whereabouts where{.node_address = "node",
                    .ports = {{"http", 21000, 80, "host"}, {"raw", 21001, -1, "host"}}};
  EXPECT_EQ(endpoint(where, "auto", "http"), "host 21000");
  EXPECT_EQ(endpoint(where, "host", "5432"), " 5432");
  EXPECT_EQ(endpoint(where, "auto", ""), "host 0");
  EXPECT_EQ(endpoint(where, "auto", "http", "example.test"), "example.test 21000");
  EXPECT_EQ(endpoint(where, "driver", "389"), "node 389");
  EXPECT_EQ(endpoint(where, "alloc", "http"), "error");
  EXPECT_EQ(endpoint(where, "host", "htpp"), "error");
  EXPECT_EQ(endpoint(where, "host", "65536"), "error");

  where.allocation.address = "bridge";
  EXPECT_EQ(endpoint(where, "auto", "http"), "host 21000");
  EXPECT_EQ(endpoint(where, "alloc", "http"), "bridge 80");
  EXPECT_EQ(endpoint(where, "alloc", "raw"), "bridge 21001");
  EXPECT_EQ(endpoint(where, "driver", "http"), "bridge 80");
  EXPECT_EQ(endpoint(where, "alloc_ipv6", "8080"), "error");
  where.allocation.address_ipv6 = "fd00::2";
  EXPECT_EQ(endpoint(where, "alloc_ipv6", "8080"), "fd00::2 8080");

  where.task = {.address = "container", .ports = {{"raw", 6379}}};
  EXPECT_EQ(endpoint(where, "auto", "http"), "host 21000");
  EXPECT_EQ(endpoint(where, "driver", "raw"), "container 6379");
  where.task.is_preferred = true;
  EXPECT_EQ(endpoint(where, "auto", "http"), "container 80");
  EXPECT_EQ(endpoint(where, "", "http"), "host 21000");
}

// Results and statuses are written as p, w and c, with - for pending.
std::string statuses_after(const ServiceCheck& check, std::string_view results) {
  constexpr std::string_view letters = "-pwc";
  Tally tally = first_tally(check, CheckStatus::pending);
  std::string statuses;
  for (const char result : results) {
    tally = count_run(tally, check, static_cast<CheckStatus>(letters.find(result)));
    statuses += letters[static_cast<size_t>(tally.status)];
  }
  return statuses;
}

TEST(CheckRules, ThresholdsCountRunsInARow) {
  EXPECT_EQ(statuses_after({}, "cpwc"), "cpwc");
  EXPECT_EQ(statuses_after({.success_before_passing = 2}, "pcppcp"), "-ccpcc");
  EXPECT_EQ(statuses_after({.failures_before_critical = 3}, "cpccpccc"), "cppppppc");
  EXPECT_EQ(statuses_after({.failures_before_critical = 3, .failures_before_warning = 2}, "pcccp"), "ppwcp");
  EXPECT_EQ(statuses_after({.initial_status = "passing", .failures_before_critical = 2}, "cc"), "pc");
}

TEST(CheckRules, OutputIsCutBetweenCharacters) {
  EXPECT_EQ(presentable_output(" a\xff\n"), "a\xef\xbf\xbd");
  EXPECT_EQ(presentable_output("ééééé", 8), "ééé");
}

}  // namespace
}  // namespace berth::client
