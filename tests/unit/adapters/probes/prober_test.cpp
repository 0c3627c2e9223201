#include "probes/prober.hpp"

#include <array>
#include <list>
#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "../../net/loopback.hpp"
#include "net/tcp.hpp"
#include "probes/http_question.hpp"

namespace berth::probes {
namespace {

using client::CheckOutcome;
using client::CheckStatus;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// A server that answers each path with any bytes at all, and never closes a connection.
class Probes : public ::testing::Test {
 protected:
  struct Caller {
    std::unique_ptr<net::Stream> stream;
    std::array<char, 4096> buffer{};
    bool has_left = false;
  };

  void accept(std::unique_ptr<net::Stream> stream) { read(callers.emplace_back(std::move(stream))); }

  void read(Caller& caller) {
    caller.stream->read_some(caller.buffer, [this, &caller](std::error_code, size_t bytes) {
      caller.has_left = bytes == 0;
      if (caller.has_left) return;
      const std::string& request = requests.emplace_back(caller.buffer.data(), bytes);
      const size_t start = request.find(' ') + 1;
      write(caller, answers[request.substr(start, request.find(' ', start) - start)]);
      read(caller);
    });
  }

  void write(Caller& caller, std::string_view rest) {
    if (rest.empty()) return;
    caller.stream->write_some({rest}, [this, &caller, rest](std::error_code error, size_t bytes) {
      if (!error) write(caller, rest.substr(bytes));
    });
  }

  client::OfferedCheck to_server(ServiceCheck spec) const {
    return {.spec = std::move(spec), .address = "127.0.0.1", .port = port};
  }

  CheckOutcome probe(ServiceCheck spec) {
    std::optional<CheckOutcome> outcome;
    Subscription run;
    run = prober->probe(to_server(std::move(spec)), [&](CheckOutcome found) {
      outcome = std::move(found);
      run = {};
    });
    EXPECT_TRUE(net::run_until(loop, [&] { return outcome.has_value(); }));
    return outcome.value_or(CheckOutcome());
  }

  CheckOutcome get(const std::string& answer) {
    const std::string path = fmt::format("/{}", answers.size());
    answers[path] = answer;
    return probe({.type = "http", .path = path});
  }

  static std::string redirect(int status, std::string_view location) {
    return fmt::format("HTTP/1.1 {} Moved\r\nLocation: {}\r\nContent-Length: 0\r\n\r\n", status, location);
  }

  net::EventLoop loop;
  std::map<std::string, std::string> answers{{"/", "HTTP/1.1 204 No Content\r\n\r\n"}};
  std::vector<std::string> requests;
  std::list<Caller> callers;
  std::unique_ptr<net::Listener> listener =
      *net::listen_tcp(loop, {"127.0.0.1", 0}, std::bind_front(&Probes::accept, this));
  int port = listener->port();
  std::unique_ptr<client::Prober> prober = make_prober(loop);
};

TEST_F(Probes, EveryKindFailsWhereNothingListens) {
  EXPECT_EQ(probe({.type = "tcp"}).status, CheckStatus::passing);
  listener.reset();
  for (const char* type : {"tcp", "http", "grpc"}) {
    const CheckOutcome outcome = probe({.type = type});
    EXPECT_EQ(outcome.status, CheckStatus::critical);
    EXPECT_THAT(outcome.output, AllOf(HasSubstr(std::to_string(port)), HasSubstr("refused")));
  }
}

TEST_F(Probes, AServerOfAFewLinesOfShellIsUnderstood) {
  for (const char* answer : {"HTTP/1.1 200 OK\n\nhello", "HTTP/1.1 200 OK\r\n\n", "HTTP/1.0 200\r\n\r\n",
                             "HTTP/1.1 200\nContent-Length: 2\n\nhi"}) {
    EXPECT_EQ(get(answer), (CheckOutcome{CheckStatus::passing, "http ok", 200})) << answer;
  }
  EXPECT_EQ(get("HTTP/1.1 503 Busy\nContent-Length: 3\n\na\nb").output, "status 503: a\nb");
}

TEST_F(Probes, TheRequestIsAsWrittenAndTextStaysText) {
  answers["/a%20b?c=%41"] = answers["/"];
  const CheckOutcome outcome = probe({.type = "http",
                                      .path = "a b?c=%41",
                                      .header = {{"Host", {"web.test"}}, {"X-Two", {"1", "2\r\nX-Evil: 3"}}},
                                      .method = "POST",
                                      .body = "ping"});
  EXPECT_EQ(outcome, (CheckOutcome{CheckStatus::passing, "http ok", 204}));
  EXPECT_THAT(requests.at(0), AllOf(StartsWith("POST /a%20b?c=%41 HTTP/1.1\r\nHost: web.test\r\n"),
                                    HasSubstr("\r\nX-Two: 1\r\nX-Two: 2  X-Evil: 3\r\n"),
                                    EndsWith("Content-Length: 4\r\n\r\nping")));
}

TEST_F(Probes, TheStatusDecidesAndTheBodyExplains) {
  EXPECT_EQ(get("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 304 Same\r\n\r\n").status, CheckStatus::passing);
  EXPECT_EQ(get("HTTP/1.1 200 OK\r\n\r\na body that never ends").status, CheckStatus::passing);
  EXPECT_EQ(get("HTTP/1.1 503 No\r\nContent-Length: 4\r\n\r\nbusy"),
            (CheckOutcome{CheckStatus::critical, "status 503: busy", 503}));
  EXPECT_LT(get("HTTP/1.1 500 No\r\n\r\n" + std::string(8 << 20, 'x')).output.size(), 100'000);
  EXPECT_THAT(get("SSH-2.0-server\r\n\r\n").output, HasSubstr("malformed HTTP"));
  EXPECT_THAT(get("HTTP/1.1 200 OK\r\nA: " + std::string(1 << 20, 'x')).output, HasSubstr("limit"));
}

TEST_F(Probes, RedirectsAreFollowedUpToALimit) {
  EXPECT_EQ(get(redirect(302, fmt::format("http://127.0.0.1:{}", port))).status_code, 204);
  answers["/loop"] = redirect(307, "loop");
  EXPECT_THAT(probe({.type = "http", .path = "/loop"}).output, HasSubstr("more than 10 redirects"));
}

TEST_F(Probes, GivingUpOnASilentTargetClosesTheConnection) {
  for (const ServiceCheck& spec :
       {ServiceCheck{.type = "http", .path = "/silent"}, ServiceCheck{.type = "grpc"},
        ServiceCheck{.type = "http", .protocol = "https", .tls_skip_verify = true}}) {
    const size_t earlier = requests.size();
    Subscription run = prober->probe(to_server(spec), [](const CheckOutcome&) { ADD_FAILURE(); });
    ASSERT_TRUE(net::run_until(loop, [&] { return requests.size() > earlier; }));
    run = {};
    EXPECT_TRUE(net::run_until(loop, [&] { return callers.back().has_left; }));
  }
}

TEST(HttpQuestion, ARedirectKeepsSecretsAndBodiesWhereTheyBelong) {
  const HttpQuestion first{
      {{"10.0.0.1", 8080}}, "POST", "/a/b?c=/d", {{"Authorization", {"secret"}}}, "ping"};
  const auto request = [&](int status, std::string_view location) {
    const Result<HttpQuestion> next = redirected(first, status, location);
    return next ? fmt::format("{} {}{} {} {}", next->method, to_string(next->target.server), next->path,
                              next->headers.size(), next->body)
                : next.error().message;
  };
  EXPECT_EQ(request(307, "e"), "POST 10.0.0.1:8080/a/e 1 ping");
  EXPECT_EQ(request(302, "?e#f"), "GET 10.0.0.1:8080/a/b?e 1 ");
  EXPECT_EQ(request(301, "/e:f"), "GET 10.0.0.1:8080/e:f 1 ");
  EXPECT_EQ(request(301, "HTTPS://10.0.0.1"), "GET 10.0.0.1:443/ 1 ");
  EXPECT_EQ(request(303, "//other.test?e"), "GET other.test:80/?e 0 ");
  EXPECT_THAT(request(302, "file:///etc/passwd"), HasSubstr("cannot follow"));
}

}  // namespace
}  // namespace berth::probes
