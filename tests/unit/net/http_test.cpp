#include <filesystem>
#include <stdexcept>
#include <thread>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "loopback.hpp"
#include "net/base_url.hpp"
#include "net/http_client.hpp"
#include "net/http_server.hpp"
#include "net/http_syntax.hpp"
#include "net/sockets.hpp"

namespace berth::net {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr size_t piece_bytes = size_t{64} << 10;

std::string get(std::string_view path, std::string_view headers = "Connection: close\r\n") {
  return fmt::format("GET {} HTTP/1.1\r\nHost: x\r\n{}\r\n", path, headers);
}

class Http : public ::testing::Test {
 protected:
  void serve(HttpLimits limits = {}) {
    server.reset();
    server = *listen_http(loop, "127.0.0.1", port, std::bind_front(&Http::handle, this), limits);
    port = server->port();
  }

  void handle(const Request& request, const std::shared_ptr<Responder>& responder) {
    const std::string& path = request.target;
    if (path == "/throw") throw std::runtime_error("bug");
    if (path == "/drop") return;
    if (path == "/split") return responder->send({200, {{"A", "1\r\nB: 2"}, {"C\r\nD", "3"}}, ""});
    if (path == "/absent") return responder->send(error_response(not_found("no such thing")));
    if (path != "/hold" && path != "/endless" && path != "/two" && path != "/cut") {
      return responder->send({200, {}, fmt::format("{} {} {}", request.method, path, request.body)});
    }

    ++begun;
    responder->on_abandoned([this, responder, token = token] { ++abandoned; });
    if (path == "/hold") return;
    responder->begin({});
    if (path == "/endless") return pour(responder);
    responder->write("one", [responder, cut = path == "/cut"] {
      if (cut) return responder->abort();
      responder->write("", [responder] { responder->write("two", [responder] { responder->end(); }); });
    });
  }

  void pour(const std::shared_ptr<Responder>& responder) {
    ++poured;
    responder->write(std::string(piece_bytes, 'x'), [this, responder] { pour(responder); });
  }

  std::string ask(std::string_view bytes) const {
    RawSocket socket(port);
    socket.send(bytes);
    return socket.read_until();
  }

  HttpClient client(HttpClientOptions options = {}) const {
    return *HttpClient::create(fmt::format("http://127.0.0.1:{}", port), options);
  }

  int begun = 0;
  int abandoned = 0;
  size_t poured = 0;
  std::shared_ptr<int> token = std::make_shared<int>();
  EventLoop loop;
  std::unique_ptr<Listener> server;
  uint16_t port = 0;
};

TEST_F(Http, AnswersEachRequestAsItDeserves) {
  serve({.head_bytes = 1000, .body_bytes = 10});
  const std::string put = "PUT /a HTTP/1.1\r\nHost: x\r\nConnection: close\r\n";
  const std::string chunked = put + "Transfer-Encoding: chunked\r\n\r\n";
  const struct {
    std::string request;
    int status;
    std::string ending;
  } cases[] = {
      {get("/a?b"), 200, "GET /a?b "},
      {"\r\n" + get("http://x/a"), 200, "GET /a "},
      {"GET /a HTTP/1.0\r\n\r\n", 200, "GET /a "},
      {"GET /two HTTP/1.0\r\n\r\n", 200, "\r\n\r\nonetwo"},
      {get("/two"), 200, "3\r\none\r\n3\r\ntwo\r\n0\r\n\r\n"},
      {get("/cut"), 200, "3\r\none\r\n"},
      {"HEAD /a HTTP/1.0\r\n\r\n", 200, "Content-Length: 7\r\n\r\n"},
      {"HEAD /endless HTTP/1.1\r\nHost: x\r\n\r\n" + get("/b"), 200, "GET /b "},
      {get("/two", "") + get("/a", "") + get("/b"), 200, "GET /b "},
      {put + "Content-Length: 10\r\n\r\n0123456789", 200, "PUT /a 0123456789"},
      {chunked + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nT: 1\r\n\r\n", 200, "PUT /a abc"},
      {get("/throw"), 500, "has the cause"},
      {put + "Content-Length: 11\r\n\r\n", 413, "10 bytes"},
      {put + "Expect: 100-continue\r\nContent-Length: 99999999999999\r\n\r\n", 413, "10 bytes"},
      {chunked + "6\r\nabcdef\r\n6\r\nabcdef\r\n", 413, "10 bytes"},
      {get("/" + std::string(5000, 'a')), 431, "1000 bytes"},
      {get("/", "A: " + std::string(600, 'a') + "\r\nB: " + std::string(600, 'b') + "\r\n"), 431,
       "1000 bytes"},
      {put + "Expect: more\r\n\r\n", 417, ""},
      {"\x16\x03\x01 hello\r\n\r\n", 400, ""},
      {"GET /\r\n\r\n", 400, ""},
      {"GET / HTTP/2.0\r\n\r\n", 400, ""},
      {"GET / HTTP/1.1\r\n\r\n", 400, "no Host header"},
      {"GET / HTTP/1.1\nHost: x\n\n", 400, ""},
      {get("a"), 400, ""},
      {get("/", "No colon\r\n"), 400, ""},
      {put + "Content-Length: -1\r\n\r\n", 400, ""},
      {put + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400, ""},
      {put + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400, ""},
      {put + "Transfer-Encoding: gzip\r\n\r\n", 400, "chunked"},
      {chunked + "zz\r\n", 400, ""},
      {chunked + "1;" + std::string(5000, 'e'), 400, ""},
  };
  beside(loop, [&] {
    for (const auto& [request, status, ending] : cases) {
      SCOPED_TRACE(request.substr(0, 120));
      const std::string reply = ask(request);
      EXPECT_THAT(reply, StartsWith(fmt::format("HTTP/1.1 {} ", status)));
      EXPECT_THAT(reply, HasSubstr("X-Content-Type-Options: nosniff\r\n"));
      EXPECT_THAT(reply, EndsWith(ending));
      EXPECT_THAT(reply, Not(HasSubstr("(timed out)")));
    }
    EXPECT_EQ(ask(get("/drop")), "");
    EXPECT_THAT(ask(get("/split")), ::testing::AllOf(HasSubstr("A: 1  B: 2\r\n"), Not(HasSubstr("D: 3"))));
    EXPECT_TRUE(eventually(loop, [&] { return token.use_count() == 1; }));
  });
  EXPECT_EQ(abandoned, 1) << "only the HEAD of an endless stream";
}

TEST(HttpParser, ReadsTheSameHoweverTheBytesAreCut) {
  const std::string message =
      "PUT /a HTTP/1.1\r\nHost: x\r\nA: 1\r\na: 2\r\nTransfer-Encoding: chunked\r\n\r\n"
      "3\r\nabc\r\nA;e\r\n0123456789\r\n0\r\nA: 3\r\n\r\n";
  for (size_t first = 0; first < message.size(); ++first) {
    for (const size_t step : {size_t{1}, size_t{2}, size_t{5}, message.size()}) {
      HttpParser parser(HttpParser::Reads::request, 100);
      std::string input;
      std::string body;
      for (size_t at = 0, size = first; at < message.size(); at += size, size = step) {
        input += message.substr(at, size);
        ASSERT_TRUE(parser.consume(input, body).ok() && parser.consume(input, body).ok())
            << first << ' ' << step;
      }
      ASSERT_TRUE(parser.is_done()) << first << ' ' << step;
      EXPECT_EQ(body + parser.head().headers["a"] + input, "abc01234567891, 2");
    }
  }
}

TEST_F(Http, InvitesTheBodyAndAnswersAfterAHalfClose) {
  serve();
  beside(loop, [&] {
    RawSocket socket(port);
    socket.send("PUT /a HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    EXPECT_EQ(socket.read_until("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
    socket.send("hi");
    socket.finish_sending();
    EXPECT_THAT(socket.read_until(), EndsWith("PUT /a hi"));
  });
}

TEST_F(Http, ACallerThatSendsTooMuchStillReadsTheRefusal) {
  serve({.body_bytes = 100});
  const std::string body(size_t{16} << 20, 'x');
  beside(loop, [&] {
    RawSocket socket(port);
    EXPECT_TRUE(socket.send(
        fmt::format("PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n{}", body.size(), body)));
    EXPECT_THAT(socket.read_until(), StartsWith("HTTP/1.1 413"));
    EXPECT_EQ(client().send({"PUT", "/", {}, body})->status, 413);
  });
}

TEST_F(Http, CutsOffSlowSendersAndStalledReaders) {
  serve({.head_time = 300ms, .body_time = 20ms, .idle_time = 20ms, .stall_time = 200ms});
  beside(loop, [&] {
    EXPECT_EQ(ask(""), "");
    EXPECT_THAT(ask("GET / HT"), StartsWith("HTTP/1.1 408"));
    EXPECT_THAT(ask("PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\nx"), StartsWith("HTTP/1.1 408"));
    EXPECT_THAT(ask(get("/a", "")), EndsWith("GET /a "));

    RawSocket stalled(port);
    stalled.send(get("/endless"));
    EXPECT_TRUE(eventually(loop, [&] { return abandoned == 1; }));
  });
  EXPECT_LT(poured * piece_bytes, size_t{64} << 20) << "more than the kernel's buffers can explain";
}

TEST_F(Http, NoticesACallerThatHasGoneAndFreesItsPlace) {
  serve({.connections = 2});
  beside(loop, [&] {
    RawSocket waiting(port);
    RawSocket reading(port);
    waiting.send(get("/hold"));
    reading.send(get("/endless"));
    ASSERT_TRUE(eventually(loop, [&] { return begun == 2; }));
    EXPECT_THAT(ask(get("/a")), StartsWith("HTTP/1.1 503"));
    waiting.close();
    reading.close();
    EXPECT_TRUE(eventually(loop, [&] { return abandoned == 2 && token.use_count() == 1; }));
    EXPECT_THAT(ask(get("/a")), StartsWith("HTTP/1.1 200"));
  });
}

TEST_F(Http, ClosesItsConnectionsWithItAndLeavesNoneToChildren) {
  const auto inheritable = [] {
    int count = 0;
    for (int fd = 0; fd < 256; ++fd) {
      count += fcntl(fd, F_GETFD) == 0 ? 1 : 0;
    }
    return count;
  };
  const int before = inheritable();
  const EventLoop another;
  serve({.connections_per_peer = 1});
  beside(loop, [&] {
    RawSocket waiting(port);
    waiting.send(get("/hold"));
    ASSERT_TRUE(eventually(loop, [&] { return begun == 1; }));
    EXPECT_THAT(ask(get("/a")), StartsWith("HTTP/1.1 429"));
    EXPECT_EQ(inheritable(), before);
    on_loop(loop, [&] { server.reset(); });
    EXPECT_EQ(waiting.read_until(), "");
  });
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_TRUE(listen_http(loop, "127.0.0.1", port, nullptr).ok()) << "the port must be free at once";
}

TEST_F(Http, AcceptsAgainOnceThereAreDescriptors) {
  serve();
  RawSocket socket(port);
  socket.send(get("/hold"));
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  const Subscription stop = loop.after(20ms, [&] { loop.stop(); });
  loop.run();
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(begun, 0);
  EXPECT_TRUE(run_until(loop, [&] { return begun == 1; }));
}

TEST_F(Http, SaysWhyItCannotListen) {
  serve();
  EXPECT_THAT(listen_http(loop, "127.0.0.1", port, nullptr).error().message, HasSubstr("already in use"));
}

TEST_F(Http, WaitsForAPortThatIsAboutToBeFree) {
  Descriptor holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SocketAddress address = *address_to_bind({"127.0.0.1", 0});
  ASSERT_TRUE(bind_patiently(holder, address));
  ASSERT_EQ(getsockname(holder.get(), address.get(), &address.length), 0);
  const std::jthread leaving([&holder] {
    std::this_thread::sleep_for(20ms);
    holder = Descriptor();
  });
  EXPECT_TRUE(listen_http(loop, "127.0.0.1", to_host_port(address).port, nullptr));
}

TEST_F(Http, ClientKeepsItsConnectionAndReportsBrokenReplies) {
  serve({.connections = 1});
  beside(loop, [&] {
    HttpClient http = client();
    const std::string large(size_t{5} << 20, 'x');
    EXPECT_TRUE(http.send({"PUT", "/a", {}, large})->body == "PUT /a " + large);
    EXPECT_EQ(http.send({"HEAD", "/a"})->headers.at("content-length"), "7");
    EXPECT_EQ(http.send({"GET", "/two"})->body, "onetwo");
    EXPECT_EQ(http.send({"GET", "/a b"}).error().kind, ErrorKind::invalid);
    EXPECT_THAT(ask(get("/a")), StartsWith("HTTP/1.1 503")) << "the client should hold the only place";

    std::string seen;
    const auto keep = [&](std::string_view piece) { return (seen += piece).size() < 3 * piece_bytes; };
    EXPECT_EQ(http.stream({"GET", "/absent"}, keep)->body, "no such thing");
    EXPECT_EQ(http.stream({"GET", "/two"}, keep)->body, "");
    EXPECT_THAT(http.stream({"GET", "/cut"}, keep).error().message, HasSubstr("cut off"));
    EXPECT_EQ(seen, "onetwoone");
    EXPECT_EQ(http.stream({"GET", "/endless"}, keep)->status, 200);
  });
}

TEST_F(Http, ClientKeepsItsLimitsAndReconnects) {
  serve();
  beside(loop, [&] {
    EXPECT_THAT(client({.silence_time = 20ms}).send({"GET", "/hold"}).error().message,
                HasSubstr("timed out"));
    const auto endless = client({.total_time = 50ms}).stream({"GET", "/endless"}, [](auto) { return true; });
    EXPECT_THAT(endless.error().message, HasSubstr("timed out"));
    EXPECT_EQ(client({.body_bytes = 100}).send({"GET", "/endless"}).error().kind, ErrorKind::too_large);

    HttpClient http = client();
    EXPECT_TRUE(http.send({"PUT", "/a"}).ok());
    on_loop(loop, [&] { serve(); });
    EXPECT_TRUE(http.send({"GET", "/a"}).ok());
    on_loop(loop, [&] { server.reset(); });
    EXPECT_THAT(http.send({"GET", "/a"}).error().message, HasSubstr("connection refused"));
  });
}

TEST(HttpClient, TalksToAUnixSocketAndReadsAReplyThatEndsByClosing) {
  const std::string path = fmt::format("{}berth-http-{}.sock", ::testing::TempDir(), getpid());
  const Descriptor listening(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const SocketAddress address = *unix_address(path);
  ASSERT_EQ(bind(listening.get(), address.get(), address.length), 0);
  ASSERT_EQ(listen(listening.get(), 1), 0);
  const std::jthread server([&] {
    const Descriptor caller(accept(listening.get(), nullptr, nullptr));
    std::string request(1000, '\0');
    request.resize(static_cast<size_t>(read(caller.get(), request.data(), request.size())));
    const std::string reply = "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\n" + request;
    EXPECT_EQ(write(caller.get(), reply.data(), reply.size()), std::ssize(reply));
  });
  EXPECT_EQ(HttpClient::create("unix://" + path)->send({"GET", "/a", {{"x-a", "1\n2"}}})->body,
            "GET /a HTTP/1.1\r\nHost: localhost\r\nx-a: 1 2\r\n\r\n");
  std::filesystem::remove(path);
}

TEST(BaseUrl, ReadsEachForm) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"http://a.example:4646/", "http://a.example:4646"},
      {" HTTP://a/b/c/\n", "http://a:80/b/c"},
      {"127.0.0.1:1", "http://127.0.0.1:1"},
      {"http://[::1]:2", "http://[::1]:2"},
      {"http://me:p%40ss@a", "http://a:80"},
      {"unix:///run/a.sock", "unix:///run/a.sock"},
      {"https://a", "https://a:443"},
      {"ftp://a", "starts with http://"},
      {"http://", "does not begin with a host"},
      {"http://a:65536", "from 1 to 65535"},
      {"http://[::1", "closing ]"},
      {"unix://", "path of a socket"},
  };
  for (const auto& [text, expected] : cases) {
    const Result<BaseUrl> url = parse_base_url(text);
    EXPECT_THAT(url ? to_string(*url) : url.error().message, HasSubstr(expected)) << text;
  }
  EXPECT_EQ(parse_base_url("http://me:p%40ss@a")->credentials, "me:p@ss");
}

}  // namespace
}  // namespace berth::net
