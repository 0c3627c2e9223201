#include "csi_grpc/connection.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "csi_grpc/service.hpp"
#include "runtime/descriptor.hpp"
#include "support/csi_calls.hpp"
#include "support/scratch_directory.hpp"

namespace berth::csi_grpc {
namespace {

using csi::Code;
using csi::Failure;
using csi::Reach;
using ::testing::HasSubstr;
using namespace std::string_literals;

struct ScriptedPlugin : csi::Plugin {
  void call(csi::Call call, Duration, Done done) override {
    calls.push_back(std::move(call));
    script(std::move(done));
  }

  void always(csi::Outcome<csi::Reply> outcome) {
    script = [outcome](const Done& done) { done(outcome); };
  }

  std::vector<csi::Call> calls;
  std::function<void(Done)> script = [](const Done& done) { done(csi::Reply(csi::Readiness{})); };
};

class ConnectionTest : public ::testing::Test {
 protected:
  void start() {
    Result<Subscription> started = serve(loop, path, plugin);
    ASSERT_TRUE(started) << started.error().message;
    serving = std::move(*started);
  }

  template <class Request = csi::Probe>
  auto ask(Request request = {}, Duration deadline = 60s) {
    if (!connection) connection = connect(loop, path);
    return testing::await_reply(loop, *connection, std::move(request), deadline);
  }

  // A peer that waits for the end of the request, sends `bytes`, and keeps the connection open.
  void start_raw(std::string bytes) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    listener = Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    ASSERT_EQ(listen(listener.get(), 1), 0);
    serving = loop.when_readable(listener.get(), [this, bytes] {
      peer = Descriptor(accept(listener.get(), nullptr, nullptr));
      const std::string empty_message = "\0\0\5\0\1\0\0\0\1\0\0\0\0\0"s;
      std::array<char, 4096> piece{};
      while (heard.find(empty_message) == std::string::npos) {
        const ssize_t count = read(peer.get(), piece.data(), piece.size());
        ASSERT_GT(count, 0);
        heard.append(piece.data(), static_cast<size_t>(count));
      }
      ASSERT_EQ(write(peer.get(), bytes.data(), bytes.size()), std::ssize(bytes));
    });
  }

  testing::ScratchDirectory directory;
  std::string path = directory / "csi.sock";
  net::EventLoop loop;
  ScriptedPlugin plugin;
  Descriptor listener;
  Descriptor peer;
  std::string heard;
  Subscription serving;
  std::unique_ptr<csi::Plugin> connection;
};

// HTTP/2 frames from a server.
const std::string settings_frame = "\0\0\0\4\0\0\0\0\0"s;

std::string reset_frame(char code) {
  return "\0\0\4\3\0\0\0\0\1\0\0\0"s + code;
}

TEST_F(ConnectionTest, ASocketIsUsedAsSoonAsItAppearsOrReturns) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(ask().failure(),
              (Failure{Code::unavailable, "the plugin's socket does not exist", Reach::not_sent}));
    start();
    EXPECT_TRUE(ask());
    serving = {};
  }
  EXPECT_EQ(plugin.calls.size(), 3);
}

TEST_F(ConnectionTest, ADeadPluginsSocketIsNotReachedAndIsReplaced) {
  start_raw("");
  serving = {};
  listener = {};
  EXPECT_EQ(ask().failure(),
            (Failure{Code::unavailable, "nothing listens on the plugin's socket", Reach::not_sent}));
  start();
  EXPECT_TRUE(ask());
}

TEST_F(ConnectionTest, ThePathMayBeLongerThanASocketAddress) {
  const std::string folder = directory / std::string(200, 'd');
  std::filesystem::create_directory(folder);
  path = folder + "/csi.sock";
  start();
  EXPECT_TRUE(ask());
}

TEST_F(ConnectionTest, ALinkInPlaceOfTheSocketIsNotFollowed) {
  start();
  path = directory / "link.sock";
  std::filesystem::create_symlink(directory / "csi.sock", path);
  EXPECT_EQ(ask().failure().reach, Reach::not_sent);
}

TEST_F(ConnectionTest, ProxyVariablesAreIgnored) {
  setenv("grpc_proxy", "http://127.0.0.1:1", 1);
  start();
  EXPECT_TRUE(ask());
  unsetenv("grpc_proxy");
}

TEST_F(ConnectionTest, EveryCodeOfThePluginIsItsAnswerAndIsNotRetried) {
  start();
  for (size_t number = 1; number <= 16; ++number) {
    const Failure failure{static_cast<Code>(number), "no", Reach::answered};
    plugin.always(failure);
    EXPECT_EQ(ask().failure(), failure);
    EXPECT_EQ(plugin.calls.size(), number);
  }
}

TEST_F(ConnectionTest, ACallPastItsDeadlineIsUnanswered) {
  start();
  plugin.script = [](const csi::Plugin::Done&) {};
  EXPECT_EQ(ask(csi::Probe{}, 50ms).failure(),
            (Failure{Code::deadline_exceeded, "its deadline passed", Reach::unanswered}));
}

TEST_F(ConnectionTest, ACallToAPluginThatDiesIsUnanswered) {
  start();
  plugin.script = [&](const csi::Plugin::Done&) { loop.post([&] { serving = {}; }); };
  EXPECT_EQ(ask().failure().reach, Reach::unanswered);
  EXPECT_EQ(plugin.calls.size(), 1);
}

TEST_F(ConnectionTest, AStreamThatIsResetIsUnanswered) {
  for (const char code : {0, 1, 2, 7, 8, 11, 12}) {
    std::filesystem::remove(path);
    heard.clear();
    start_raw(settings_frame + reset_frame(code));
    const Failure failure = ask().failure();
    EXPECT_EQ(failure.reach, Reach::unanswered) << failure.message;
    serving = {};
  }
}

TEST_F(ConnectionTest, ACallThatAServerTurnsAwayIsUnanswered) {
  start_raw(settings_frame + "\0\0\10\7\0\0\0\0\0\0\0\0\0\0\0\0\0"s);
  const Failure failure = ask(csi::Probe{}, 2s).failure();
  EXPECT_EQ(failure.reach, Reach::unanswered) << failure.message;
}

TEST_F(ConnectionTest, APeerThatIsNotGrpcGivesNoAnswer) {
  start_raw("HTTP/1.1 400 Bad Request\r\n\r\n");
  const Failure failure = ask().failure();
  EXPECT_EQ(failure.reach, Reach::unanswered) << failure.message;
}

TEST_F(ConnectionTest, TheAuthorityIsLocalhost) {
  start_raw(settings_frame + reset_frame(8));
  ASSERT_FALSE(ask());
  EXPECT_THAT(heard, HasSubstr(":authority\x09localhost"));
  EXPECT_THAT(heard, HasSubstr("/csi.v1.Identity/Probe"));
}

TEST_F(ConnectionTest, AListMayBeLargerThanGrpcsUsualLimit) {
  start();
  const csi::Volume volume{.id = {"disk"}, .context = {{"note", std::string(4000, 'x')}}};
  plugin.always(csi::Reply(csi::VolumePage{.volumes = std::vector(2000, volume)}));
  const auto page = ask(csi::ListVolumes{});
  ASSERT_TRUE(page) << page.failure().message;
  EXPECT_EQ(page->volumes.size(), 2000);
}

TEST_F(ConnectionTest, ALongErrorIsCutAndLosesItsSecrets) {
  start();
  plugin.always(Failure{Code::internal, "login hunter22 \xff" + std::string(100'000, 'x') + " failed"});
  const Failure failure = ask(csi::DeleteVolume{.secrets = {{"password", "hunter22"}}}).failure();
  EXPECT_EQ(failure.reach, Reach::answered);
  EXPECT_THAT(failure.message, ::testing::StartsWith("login [REDACTED] \uFFFDxx"));
  EXPECT_THAT(failure.message, ::testing::EndsWith("xx failed"));
  EXPECT_LT(failure.message.size(), 1100);
}

TEST_F(ConnectionTest, ManyCallsRunAtOnce) {
  start();
  connection = connect(loop, path);
  std::vector<csi::Plugin::Done> held;
  plugin.script = [&](csi::Plugin::Done done) {
    held.push_back(std::move(done));
    if (held.size() < 100) return;
    for (const csi::Plugin::Done& one : held)
      one(csi::Reply(csi::Readiness{}));
  };
  int ended = 0;
  for (int i = 0; i < 100; ++i) {
    connection->call(csi::Probe{}, 60s, [&](const csi::Outcome<csi::Reply>& outcome) {
      EXPECT_TRUE(outcome);
      if (++ended == 100) loop.stop();
    });
  }
  loop.run();
}

TEST_F(ConnectionTest, ItMayBeDestroyedFromACallbackWhileOtherCallsWait) {
  start();
  connection = connect(loop, path);
  plugin.script = [&](const csi::Plugin::Done& done) {
    if (plugin.calls.size() == 2) done(csi::Reply(csi::Readiness{}));
  };
  int ended = 0;
  for (int i = 0; i < 2; ++i) {
    connection->call(csi::Probe{}, Duration::max(), [&](const csi::Outcome<csi::Reply>&) {
      ++ended;
      connection.reset();
      loop.post([&] { loop.stop(); });
    });
  }
  loop.run();
  EXPECT_EQ(ended, 1);
}

TEST_F(ConnectionTest, ServingInAMissingDirectoryIsAnError) {
  EXPECT_THAT(serve(loop, directory / "none/csi.sock", plugin).error().message, HasSubstr("no such file"));
}

}  // namespace
}  // namespace berth::csi_grpc
