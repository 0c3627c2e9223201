#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/access/audit.hpp"
#include "api/router.hpp"
#include "protocol/channel.hpp"
#include "server/server.hpp"
#include "support/fake_crypto.hpp"
#include "support/fake_executor.hpp"
#include "support/fake_storage.hpp"
#include "support/recording_responder.hpp"

namespace berth::server {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// A client that runs nothing, and reports what a test tells it to.
class ScriptedNode {
 public:
  ScriptedNode(testing::FakeExecutor& executor, int number);

  void connect(Server& server);
  void go_silent() { pulse_ = {}; }
  void report(const std::string& alloc_id, ClientStatus status, std::optional<bool> healthy = std::nullopt);
  void send(protocol::AllocReport report);
  Response ask(Request request);  // Over its link.

  protocol::Hello hello;
  std::map<std::string, Ref<Allocation>> assigned;
  std::function<Response(const Request&)> answer;    // Unless set, it echoes its name and the target.
  std::map<std::string, ServiceInstances> services;  // By allocation: what its reports carry.
  std::string refusal;
  std::vector<std::string> acks;  // The error of each, or "".
  int assignment_messages = 0;
  bool connected = false;

 private:
  void receive(const protocol::Message& message);
  void beat();

  testing::FakeExecutor& executor_;
  std::optional<protocol::Channel> channel_;
  Subscription pulse_;
};

class ServerTest : public ::testing::Test {
 protected:
  using Exchange = std::shared_ptr<testing::RecordingResponder>;

  ServerTest();

  // A crash: whatever was not on the disk is gone.
  void restart();
  ScriptedNode& add_node();

  // `line` is as in "GET /v1/jobs". begin() does not wait for the answer.
  Exchange begin(std::string_view line, std::string body = "");
  Response call(std::string_view line, std::string body = "");

  // One group "app" with one task; `in_group` adds HCL to the group.
  static std::string job_file(const std::string& id, int count = 1, const std::string& in_group = "",
                              const std::string& type = "service", const std::string& version = "1");
  std::string request_for(const std::string& job_hcl);
  void submit(const std::string& job_hcl);

  // The "ID" of each item that a GET lists.
  std::vector<std::string> ids(const std::string& path);

  const store::State& state() const { return server->context().state(); }
  Ref<Job> job(const std::string& id) const { return state().find<Job>(store::job_key("default", id)); }
  GroupSummary summary(const std::string& id) const;
  Ref<Deployment> deployment(const std::string& id) const { return state().latest_deployment(*job(id)); }

  // Those that are meant to run and have not ended, oldest first.
  std::vector<Ref<Allocation>> live(const std::string& job_id) const;

  // Has the node report each stopped allocation complete, and each new one running with this verdict.
  void act(ScriptedNode& node, std::optional<bool> healthy = true);

  Headers headers;  // For every request.
  std::shared_ptr<api::Audit> audit;
  Settings settings;
  testing::FakeExecutor executor;
  SeededRandom random{1};
  std::shared_ptr<testing::FakeCrypto> crypto = std::make_shared<testing::FakeCrypto>();
  testing::FakeDisk disk;
  std::optional<testing::FakeStorage> storage;
  std::optional<Server> server;
  api::Router router;
  std::vector<std::unique_ptr<ScriptedNode>> nodes;
};

}  // namespace berth::server
