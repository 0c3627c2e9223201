#include "api/exec_session.hpp"

#include <vector>

#include <gtest/gtest.h>

#include "protocol/websocket_frames.hpp"
#include "support/fake_executor.hpp"
#include "support/recording_responder.hpp"

namespace berth::api {
namespace {

namespace websocket = protocol::websocket;
using Stream = drivers::CommandCallbacks::Stream;
using Texts = std::vector<std::string>;

struct Program {
  drivers::CommandCallbacks callbacks;
  std::string log;
  std::function<void()> take_more;
};

class FakeCommand final : public drivers::CommandRun {
 public:
  explicit FakeCommand(Program& program) : program_(program) { program_.log += "<start>"; }
  ~FakeCommand() override { program_.log += "<hang up>"; }

  void write(std::string piece, std::function<void()> more) override {
    program_.log += piece;
    program_.take_more = std::move(more);
  }
  void close_input() override { program_.log += "<end>"; }
  void resize(int rows, int columns) override { program_.log += fmt::format("<{}x{}>", rows, columns); }

 private:
  Program& program_;
};

class ExecSessionTest : public ::testing::Test {
 protected:
  ~ExecSessionTest() override { caller->go_away(); }

  void begin(bool awaits_greeting = false) {
    const auto start = [this](drivers::CommandCallbacks callbacks) {
      program.callbacks = std::move(callbacks);
      return Result<std::unique_ptr<drivers::CommandRun>>(std::make_unique<FakeCommand>(program));
    };
    serve_command(executor, {start, awaits_greeting}, caller);
  }

  bool say(const Texts& messages) {
    std::string bytes;
    for (const std::string& json : messages) {
      bytes += websocket::encode({websocket::Opcode::text, json}, 7);
    }
    return caller->give(bytes);
  }

  Texts heard() {
    while (caller->take_more()) {
    }
    websocket::Decoder decoder(websocket::Decoder::From::server);
    decoder.add(std::exchange(caller->response.body, {}));
    Texts texts;
    while (const std::optional<websocket::Message> message = *decoder.next()) {
      const bool closes = message->opcode == websocket::Opcode::close;
      texts.push_back(closes ? fmt::format("close:{}", websocket::reason_of(*message)) : message->payload);
    }
    return texts;
  }

  testing::FakeExecutor executor;
  Program program;
  std::shared_ptr<testing::RecordingResponder> caller = std::make_shared<testing::RecordingResponder>();
};

TEST_F(ExecSessionTest, InputWaitsForTheProgramAndEndsAfterItsLastByte) {
  begin();
  say({R"({"tty_size":{"height":30,"width":90}})", R"({"stdin":{"data":"YQ=="}})", "{}",
       R"({"stdin":{"data":"Yg==","close":true}})"});
  EXPECT_EQ(program.log, "<start><30x90>ab");
  EXPECT_FALSE(say({"{}"}));
  program.take_more();
  EXPECT_EQ(program.log, "<start><30x90>ab<end>");
  EXPECT_TRUE(say({"{}"}));
}

TEST_F(ExecSessionTest, OutputWaitsForTheCallerAndTheExitCodeComesLast) {
  begin();
  bool resumed = false;
  program.callbacks.output(Stream::err, "a", [&] { resumed = true; });
  EXPECT_FALSE(resumed);
  EXPECT_EQ(heard(), Texts{R"({"stderr":{"data":"YQ=="}})"});
  EXPECT_TRUE(resumed);

  program.callbacks.ended(3);
  EXPECT_EQ(heard(), (Texts{R"({"stdout":{"close":true}})", R"({"stderr":{"close":true}})",
                            R"({"exited":true,"result":{"exit_code":3}})", "close:"}));
  EXPECT_TRUE(caller->ended);
}

TEST_F(ExecSessionTest, AFailureIsGivenAsTheReason) {
  begin();
  program.callbacks.ended(failure("no such program"));
  EXPECT_EQ(heard(), (Texts{R"({"error":"no such program"})", "close:no such program"}));
}

TEST_F(ExecSessionTest, NothingStartsBeforeTheGreeting) {
  begin(true);
  EXPECT_EQ(program.log, "");
  say({R"({"version":1,"auth_token":""})"});
  EXPECT_EQ(program.log, "<start>");
}

TEST_F(ExecSessionTest, TheProgramIsHungUpOnWhenTheCallerLeaves) {
  begin();
  caller->go_away();
  EXPECT_EQ(program.log, "<start><hang up>");
}

TEST_F(ExecSessionTest, ABadMessageEndsTheSession) {
  begin();
  say({"[", R"({"stdin":{"data":"YQ=="}})"});
  EXPECT_TRUE(heard().back().starts_with("close:cannot read a message"));
  EXPECT_EQ(program.log, "<start><hang up>");
}

TEST(AcceptWebSocket, OnlyTheAgentsOwnPagesMayConnect) {
  Request request{.headers = {{"host", "agent:4646"},
                              {"upgrade", "WebSocket"},
                              {"sec-websocket-version", "13"},
                              {"sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ=="}}};
  EXPECT_EQ(accept_websocket(request)->status, 101);
  request.headers["origin"] = "https://Agent:4646";
  EXPECT_TRUE(accept_websocket(request));
  for (const char* origin : {"null", "", "http://agent", "http://agent:4646.example", "agent:4646"}) {
    request.headers["origin"] = origin;
    EXPECT_EQ(accept_websocket(request).error().kind, ErrorKind::forbidden) << origin;
  }
}

}  // namespace
}  // namespace berth::api
