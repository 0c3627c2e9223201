#include "agent/consul_options.hpp"

#include <gmock/gmock.h>

namespace berth::agent {
namespace {

Result<ConsulOptions> options_of(const std::string& text, const StringMap& environment = {}) {
  const std::vector<config::File> files = {{"a.hcl", R"(data_dir = "/d" client { enabled = true })"},
                                           {"b.hcl", text}};
  Plan plan{.loaded = config::combine(files, {})};
  plan.addresses = resolve_addresses(plan.config(), {}, plan.loaded.findings);
  return consul_options(plan, environment);
}

TEST(ConsulOptions, TheFileWinsOverTheEnvironment) {
  const StringMap environment = {{"CONSUL_HTTP_ADDR", "unix:///run/c.sock"},
                                 {"CONSUL_HTTP_TOKEN", "inherited"},
                                 {"CONSUL_HTTP_SSL", "true"},
                                 {"CONSUL_HTTP_SSL_VERIFY", "0"},
                                 {"CONSUL_CACERT", "/ca.pem"}};
  const consul::Connection inherited = options_of("", environment)->connection;
  EXPECT_EQ(inherited.address, "unix:///run/c.sock");
  EXPECT_EQ(inherited.credentials.token, "inherited");
  EXPECT_EQ(inherited.tls.ca_file, "/ca.pem");
  EXPECT_TRUE(inherited.ssl && !inherited.tls.verify);

  const consul::Connection written =
      options_of(R"(consul { address = "a:1" token = "t" ssl = false verify_ssl = true })", environment)
          ->connection;
  EXPECT_EQ(written.address, "a:1");
  EXPECT_EQ(written.credentials.token, "t");
  EXPECT_TRUE(!written.ssl && written.tls.verify);
  EXPECT_THAT(options_of("", {{"CONSUL_HTTP_SSL", "maybe"}}).error().message,
              testing::HasSubstr("CONSUL_HTTP_SSL"));
}

TEST(ConsulOptions, ChecksGoToTheBoundAddressUnlessToldOtherwise) {
  const std::string addresses = R"(bind_addr = "10.0.0.1" advertise { http = "nat.example:80" })";
  const auto checked = [&](const std::string& block) {
    return to_string(options_of(addresses + block)->advertisement->client->http.checked);
  };
  EXPECT_EQ(checked(""), "10.0.0.1:4646");
  EXPECT_EQ(checked(" consul { checks_use_advertise = true }"), "nat.example:80");
}

TEST(ConsulOptions, ConsulCanBeTurnedOffWhole) {
  EXPECT_TRUE(options_of("")->is_used());
  EXPECT_FALSE(options_of(R"(consul { auto_advertise = false client_auto_join = false }
                             client { options { "fingerprint.denylist" = "consul" } })")
                   ->is_used());
}

}  // namespace
}  // namespace berth::agent
