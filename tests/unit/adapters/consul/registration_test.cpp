#include "consul/registration.hpp"

#include <gmock/gmock.h>

namespace berth::consul {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;

Registration with_check(ServiceCheck spec, Version version = {1, 20}, std::string address = "10.0.0.1") {
  spec.interval = 10s;
  spec.timeout = 2s;
  const client::OfferedService service{.id = "web",
                                       .checks = {{"c", std::move(spec), std::move(address), 80}}};
  return registration_of(service, "stem-", {}, version);
}

TEST(Registration, AimsEachKindOfCheck) {
  EXPECT_EQ(with_check({.type = "TCP"}).checks.at("c").tcp, "10.0.0.1:80");
  EXPECT_EQ(with_check({.type = "http", .path = "up?a=b"}).checks.at("c").http, "http://10.0.0.1:80/up?a=b");
  EXPECT_EQ(
      with_check({.type = "http", .path = "/", .protocol = "https"}, {1, 7}, "fd00::1").checks.at("c").http,
      "https://[fd00::1]:80/");
  EXPECT_EQ(with_check({.type = "grpc", .grpc_service = "a.B"}).checks.at("c").grpc, "10.0.0.1:80/a.B");
  EXPECT_THAT(request_body(with_check({.type = "script", .command = "/bin/secret"})),
              AllOf(HasSubstr(R"("TTL":"42s")"), Not(HasSubstr("Interval")), Not(HasSubstr("secret"))));
}

TEST(Registration, LeavesOutWhatAnOldConsulWouldRefuse) {
  const ServiceCheck spec{.type = "http", .tls_server_name = "a", .failures_before_warning = 2};
  EXPECT_THAT(request_body(with_check(spec, {1, 11})),
              AllOf(HasSubstr(R"("TLSServerName":"a")"), HasSubstr(R"("FailuresBeforeWarning":2)")));
  const Registration old = with_check(spec, {1, 7});
  EXPECT_THAT(request_body(old),
              AllOf(Not(HasSubstr("TLSServerName")), Not(HasSubstr("FailuresBeforeWarning"))));
  EXPECT_THAT(old.left_out,
              ElementsAre("tls_server_name needs Consul 1.10", "failures_before_warning needs Consul 1.11"));
  EXPECT_NE(old.checks.at("c").check_id, with_check(spec, {1, 11}).checks.at("c").check_id);
}

TEST(Registration, ATaggedAddressHasTheServicesPortUnlessItNamesOne) {
  const client::OfferedService service{.port = 80,
                                       .tagged_addresses = {{"a", "1.2.3.4"}, {"b", "[fd00::1]:81"}}};
  const ServiceDetails details = registration_of(service, "", {}, oldest_version).details;
  EXPECT_EQ(details.tagged_addresses.at("a"), (TaggedAddress{"1.2.3.4", 80}));
  EXPECT_EQ(details.tagged_addresses.at("b"), (TaggedAddress{"fd00::1", 81}));
}

TEST(Registration, AnIdFitsInAPathAndStaysDistinct) {
  const std::string stem = id_stem(task_id_prefix, "a1");
  EXPECT_EQ(registration_id(stem, "_nomad-task-a1-main-web-http"), "_berth-task-a1-main-web-http");
  EXPECT_THAT(registration_id(stem, "my group/../x?"), MatchesRegex("[-_.a-z0-9]+"));
  EXPECT_NE(registration_id(stem, "a b"), registration_id(stem, "a/b"));
}

}  // namespace
}  // namespace berth::consul
