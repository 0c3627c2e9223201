#include "agent/exposure.hpp"

#include <gmock/gmock.h>

#include "agent/consul_options.hpp"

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
  EXPECT_THAT(warnings(""), ElementsAre(HasSubstr("10.0.0.5:4646 without TLS"), HasSubstr("without ACLs"),
                                        HasSubstr("10.0.0.5:4647 without TLS")));
  EXPECT_THAT(warnings("acl { enabled = true } tls { http = true rpc = true rpc_upgrade_mode = true }"),
              ElementsAre(HasSubstr("rpc_upgrade_mode"), HasSubstr("verify_server_hostname")));
  EXPECT_THAT(warnings("acl { enabled = true } tls { http = true rpc = true verify_server_hostname = true }"),
              IsEmpty());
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
