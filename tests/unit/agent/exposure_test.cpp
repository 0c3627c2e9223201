#include "agent/exposure.hpp"

#include <gmock/gmock.h>

#include "agent/consul_options.hpp"
#include "agent/peer_settings.hpp"

namespace berth::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Plan server_plan_with(const std::string& text) {
  const std::vector<config::File> files = {
      {"a.hcl", R"(data_dir = "/d" bind_addr = "10.0.0.5" server { enabled = true })"}, {"b.hcl", text}};
  Plan plan{.loaded = config::combine(files, {})};
  plan.addresses = resolve_addresses(plan.config(), {}, plan.loaded.findings);
  return plan;
}

TEST(Exposure, EachLackBeyondLoopbackGetsAWarning) {
  const auto warnings = [](const char* text) { return exposure_warnings(server_plan_with(text)); };
  EXPECT_THAT(warnings(R"(bind_addr = "127.0.0.1")"), IsEmpty());
  EXPECT_THAT(warnings(""),
              ElementsAre(HasSubstr("10.0.0.5:4646 without TLS"), HasSubstr("without ACLs"),
                          HasSubstr("10.0.0.5:4647 without TLS"), HasSubstr("10.0.0.5:4648 without TLS")));
  EXPECT_THAT(warnings("acl { enabled = true } tls { http = true rpc = true rpc_upgrade_mode = true }"),
              ElementsAre(HasSubstr("rpc_upgrade_mode"), HasSubstr("verify_server_hostname")));
  EXPECT_THAT(warnings("acl { enabled = true } tls { http = true rpc = true verify_server_hostname = true }"),
              IsEmpty());
}

TEST(Exposure, ALoneServerTakesNoStrangerAsAPeerPastItsAcls) {
  const auto welcomes = [](const std::string& text) {
    return welcomes_peers(server_plan_with(text.c_str()));
  };
  const std::string acls = "acl { enabled = true }\n";
  EXPECT_TRUE(welcomes(""));
  EXPECT_FALSE(welcomes(acls));
  EXPECT_FALSE(welcomes(acls + "tls { rpc = true }"));
  EXPECT_TRUE(welcomes(acls + "tls { rpc = true verify_server_hostname = true }"));
  EXPECT_TRUE(welcomes(acls + R"(server { encrypt = "a2V5" })"));
  EXPECT_TRUE(welcomes(acls + "server { bootstrap_expect = 3 }"));
}

TEST(Exposure, EtcdEndpointsAreNeverPlainByMistake) {
  const auto endpoints = external_endpoints({.endpoints = {"a", "https://[::1]:1/"}, .ca_file = "ca.pem"});
  ASSERT_TRUE(endpoints.ok());
  EXPECT_EQ(to_string(endpoints->at(0).server), "a:2379");
  EXPECT_TRUE(endpoints->at(0).tls && endpoints->at(1).tls);
  EXPECT_FALSE(external_endpoints({.endpoints = {"http://a"}, .ca_file = "ca.pem"}).ok());
  EXPECT_THAT(external_endpoints({.endpoints = {"https://root:hunter2@a"}}).error().message,
              ::testing::Not(HasSubstr("hunter2")));
}

TEST(Exposure, ConsulChecksTheApiInAWayThatCanPass) {
  const auto check = [](const char* text) {
    return services_of(*consul_options(server_plan_with(text), {})->advertisement).at(0).checks.at(0).spec;
  };
  EXPECT_EQ(check("tls { http = true }").protocol, "https");
  EXPECT_TRUE(check("tls { http = true }").tls_skip_verify);
  EXPECT_EQ(check("tls { http = true verify_https_client = true }").type, "tcp");
}

}  // namespace
}  // namespace berth::agent
