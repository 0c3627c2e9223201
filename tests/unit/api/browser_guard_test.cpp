#include "api/browser_guard.hpp"

#include <gtest/gtest.h>

#include "support/recording_responder.hpp"

namespace berth::api {
namespace {

bool passes_guard(const char* method, const char* target, Headers headers, const BrowserRules& rules = {}) {
  headers.emplace("host", "127.0.0.1:4646");
  return judge_browser({method, target, std::move(headers)}, rules).ok();
}

TEST(BrowserGuard, LeavesOtherCallersAlone) {
  EXPECT_TRUE(passes_guard("POST", "/v1/jobs", {{"host", "any.example"}, {"content-type", "text/plain"}}));
  EXPECT_TRUE(
      passes_guard("GET", "/v1/client/gc", {{"user-agent", "Mozilla/5.0 (Windows NT) PowerShell/7"}}));
  EXPECT_TRUE(passes_guard("POST", "/v1/jobs", {{"accept-language", "*"}, {"sec-fetch-mode", "cors"}}));
}

TEST(BrowserGuard, OnlyTheAgentsOwnPagesMayAct) {
  EXPECT_TRUE(passes_guard("POST", "/v1/jobs", {{"origin", "http://127.0.0.1:4646"}}));
  EXPECT_TRUE(
      passes_guard("POST", "/v1/jobs", {{"origin", "https://proxy"}, {"sec-fetch-site", "same-origin"}}));
  for (const char* origin : {"null", "", "http://a.example", "http://127.0.0.1:8080"}) {
    EXPECT_FALSE(passes_guard("POST", "/v1/jobs", {{"origin", origin}})) << origin;
    EXPECT_FALSE(passes_guard("GET", "/v1/jobs", {{"origin", origin}})) << origin;
  }
  EXPECT_FALSE(passes_guard("POST", "/v1/jobs", {{"sec-fetch-site", "same-site"}}));
}

TEST(BrowserGuard, ALinkMayReadButNotCollect) {
  for (const Headers& link :
       {Headers{{"sec-fetch-site", "cross-site"}}, Headers{{"accept-language", "en"}}}) {
    EXPECT_TRUE(passes_guard("GET", "/v1/jobs", link));
    EXPECT_FALSE(passes_guard("GET", "/v1/client/gc?node_id=a", link));
    EXPECT_FALSE(passes_guard("GET", "/v1/client/allocation/a/gc", link));
  }
}

TEST(BrowserGuard, ANameThatMerelyPointsHereIsRefused) {
  const auto as = [](const char* host, const BrowserRules& rules) {
    return passes_guard("GET", "/v1/jobs", {{"host", host}, {"accept-language", "en"}}, rules);
  };
  for (const char* host : {"localhost:4646", "a.localhost", "[::1]:4646", "10.0.0.5", "S1.:4646"}) {
    EXPECT_TRUE(as(host, {.own_names = {"s1"}})) << host;
  }
  EXPECT_FALSE(as("127.0.0.1.example:4646", {}));
  EXPECT_FALSE(as("a.example", {.allowed_origin = "*"}));
  EXPECT_TRUE(as("a.example", {.allowed_origin = "https://a.example"}));
  EXPECT_TRUE(as("a.example", {.checks_host = false}));
}

TEST(BrowserGuard, TheOperatorMayLetOneOriginActOrAllRead) {
  const Headers page = {{"origin", "https://a.example"}};
  EXPECT_TRUE(passes_guard("DELETE", "/v1/job/a", page, {"https://a.example"}));
  EXPECT_FALSE(passes_guard("DELETE", "/v1/job/a", page, {"https://b.example"}));
  EXPECT_TRUE(passes_guard("GET", "/v1/jobs", page, {"*"}));
  EXPECT_FALSE(passes_guard("POST", "/v1/jobs", page, {"*"}));
  EXPECT_FALSE(
      passes_guard("GET", "/v1/a", {{"origin", "https://a.example"}, {"upgrade", "websocket"}}, {"*"}));
  EXPECT_FALSE(passes_guard("POST", "/v1/jobs", {{"origin", "null"}}, {"null"}));

  const auto responder = std::make_shared<berth::testing::RecordingResponder>();
  guard_against_pages(nullptr, {"https://a.example"})(
      {"OPTIONS", "/v1/jobs", {{"origin", "https://a.example"}, {"access-control-request-method", "PUT"}}},
      responder);
  EXPECT_EQ(responder->response.status, 204);
  EXPECT_EQ(responder->response.headers["Access-Control-Allow-Methods"], "PUT");
}

}  // namespace
}  // namespace berth::api
