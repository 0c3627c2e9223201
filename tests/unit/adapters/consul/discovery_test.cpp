#include <gmock/gmock.h>

#include "consul/presence.hpp"
#include "consul/server_search.hpp"
#include "fake_consul.hpp"

namespace berth::consul {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::Pair;

class Discovery : public ::testing::Test {
 protected:
  testing::FakeExecutor executor;
  FakeConsul consul{executor};
  Api api = consul.api({.token = "hunter2", .basic_auth = "me:sesame"});
};

TEST(Fingerprint, ReadsAnEnterpriseAgent) {
  const Result<Fingerprint> found = read_fingerprint(R"({
      "Config": {"Version": "1.16.2+ent", "Datacenter": "east", "NodeName": "box", "Server": false},
      "DebugConfig": {"GRPCPort": -1, "GRPCTLSPort": 8503, "DNSPort": 8600, "ConnectEnabled": {"odd": 1},
                      "DNSAddrs": ["tcp://127.0.0.1:8600", "udp://[::]:8600"]},
      "Member": {"Addr": "10.0.0.5"}})");
  ASSERT_TRUE(found);
  EXPECT_EQ(found->version, (Version{1, 16}));
  const StringMap expected = {{"consul.sku", "ent"},           {"consul.partition", "default"},
                              {"consul.server", "false"},      {"consul.grpc", "8503"},
                              {"consul.dns.addr", "10.0.0.5"}, {"unique.consul.name", "box"}};
  EXPECT_THAT(found->attributes, IsSupersetOf(expected));
  EXPECT_FALSE(found->attributes.contains("consul.connect"));
}

TEST(Fingerprint, RefusesWhatIsTooOldOrNoConsul) {
  EXPECT_THAT(read_fingerprint(R"({"Config": {"Version": "1.6.9"}})").error().message,
              HasSubstr("1.7 or later"));
  for (const char* text : {"", "[]", "null", R"({"Config": 1})", R"({"Config": {"Version": "new"}})"}) {
    EXPECT_FALSE(read_fingerprint(text)) << text;
  }
}

TEST_F(Discovery, AConsulThatComesOrGoesIsNoticedAndARestartIsNot) {
  std::vector<bool> changes;
  consul.canned["/v1/agent/self"] = {.body = R"({"Config": {"Version": "1.7.3"}})"};
  const Presence presence(executor, api,
                          [&](const Result<Fingerprint>& found) { changes.push_back(found.ok()); });
  for (const auto& [is_down, time] : {std::pair(true, 60s), {false, 10s}, {true, 4s}, {false, 10s}}) {
    consul.is_down = is_down;
    executor.advance(time);
  }
  EXPECT_THAT(changes, ElementsAre(false, true));
  consul.is_down = true;
  executor.advance(10s);
  EXPECT_THAT(changes, ElementsAre(false, true, false));
}

TEST_F(Discovery, CredentialsGoInHeadersAndNeverIntoErrors) {
  consul.canned["/v1/agent/self"] = {.status = 403, .body = "hunter2 of me:sesame\nis unknown"};
  std::string message;
  const Presence presence(executor, api,
                          [&](const Result<Fingerprint>& found) { message = found.error().message; });
  executor.advance(1s);
  EXPECT_THAT(consul.last_request.headers,
              ElementsAre(Pair("authorization", "Basic bWU6c2VzYW1l"), Pair("x-consul-token", "hunter2")));
  EXPECT_THAT(message, AllOf(HasSubstr("is unknown (HTTP 403)"), HasSubstr("agent:read"),
                             Not(HasSubstr("hunter2")), Not(HasSubstr("sesame"))));
}

TEST_F(Discovery, ServersOfTheRegionAreSoughtOnlyWhileThereIsNone) {
  consul.canned["/v1/catalog/datacenters"] = {.body = R"(["near", "broken", "far"])"};
  consul.canned["/v1/catalog/service/nomad?tag=rpc&stale&dc=near"] = {.body = R"([
      {"Address": "10.0.0.1", "ServicePort": 4647},
      {"Address": "10.0.0.2", "ServicePort": 4647, "ServiceID": "_nomad-server-abc"},
      {"Address": "10.0.0.3", "ServicePort": 4647, "ServiceMeta": {"berth-region": "other"}}])"};
  consul.canned["/v1/catalog/service/nomad?tag=rpc&stale&dc=far"] = {.body = R"([
      {"Address": "10.0.0.4", "ServiceAddress": "fd00::4", "ServicePort": 7, "ServiceMeta": {"berth-region": "global"}}])"};
  bool has_server = true;
  std::vector<std::string> found;
  const ServerSearch search(executor, api, {"nomad", "global"},
                            {[&] { return has_server; }, [&](const auto& servers) { found = servers; }});
  executor.advance(1min);
  EXPECT_EQ(consul.calls, 0);
  has_server = false;
  executor.advance(1500ms);
  EXPECT_THAT(found, ElementsAre("10.0.0.1:4647", "[fd00::4]:7"));
}

}  // namespace
}  // namespace berth::consul
