#pragma once

#include "client/task_events.hpp"
#include "model/drain_request.hpp"
#include "provider.hpp"
#include "support/explanations.hpp"

namespace berth::server {

using ::testing::AllOf;
using ::testing::Not;

class WhyTest : public ProvisioningTest {
 protected:
  Explanation why(const std::string& id) {
    const Response reply = ask("GET /v1/why/" + id);
    EXPECT_EQ(reply.status, 200) << reply.body;
    return reply.status == 200 ? *from_json<Explanation>(reply.body) : Explanation();
  }

  // `outline` is as testing::outline() has it, and each of `phrases` must be said.
  void expect_why(const std::string& id, const std::string& outline,
                  const std::vector<std::string>& phrases = {}) {
    const Explanation explanation = why(id);
    EXPECT_EQ(testing::outline(explanation), outline) << testing::told(explanation);
    for (const std::string& phrase : phrases) {
      EXPECT_THAT(testing::told(explanation), HasSubstr(phrase));
    }
  }

  // A node whose tasks have written nothing.
  ScriptedNode& node_with(const std::function<void(Node&)>& adjust = {}) {
    ScriptedNode& node = add_node();
    node.answer = [](const Request&) { return Response(); };
    if (adjust) adjust(node.hello.node);
    node.connect(*server);
    return node;
  }

  // A semicolon stands for a new line, here and below.
  static std::string group_with(const std::string& id, const std::string& hcl, int count = 1,
                                const std::string& type = "service", const std::string& version = "1") {
    return job_file(id, count, replace_all(hcl, ";", "\n"), type, version);
  }
  static std::string task_with(const std::string& id, const std::string& hcl,
                               const std::string& type = "service") {
    return replace_all(job_file(id, 1, "", type), "resources { memory = 100 }", replace_all(hcl, ";", "\n"));
  }
  static std::string top_with(const std::string& id, const std::string& hcl,
                              const std::string& type = "service") {
    std::string text = job_file(id, 1, "", type);
    return text.insert(text.find("group"), replace_all(hcl, ";", "\n") + "\n");
  }

  // Has the first node report these events of the task "main", as a client would record them.
  void report_events(const Allocation& alloc, TaskPhase phase, const std::vector<TaskEvent>& events,
                     std::optional<bool> healthy = std::nullopt) {
    TaskState task{.state = phase};
    for (const TaskEvent& event : events) {
      client::add_event(task, event, executor.wall_time());
      if (event.type == "Restarting") ++task.restarts;
      if (event.type == "Started") task.started_at = executor.wall_time();
    }
    if (phase == TaskPhase::dead) task.finished_at = executor.wall_time();
    ClientStatus status = phase == TaskPhase::running ? ClientStatus::running : ClientStatus::pending;
    if (phase == TaskPhase::dead) status = task.failed ? ClientStatus::failed : ClientStatus::complete;
    nodes.front()->send({.id = alloc.id,
                         .client_status = status,
                         .task_states = {{"main", task}},
                         .deployment_id = alloc.deployment_id,
                         .healthy = healthy});
  }

  static TaskEvent restarting() {
    return client::events::restarting("Attempt 1 of 2 under the restart policy", 15s);
  }

  void crash(const Allocation& alloc) {
    report_events(alloc, TaskPhase::pending,
                  {client::events::started(), client::events::exited(3, 0, false), restarting()});
  }

  void drain(const ScriptedNode& node) {
    const DrainRequest request{.drain_spec = DrainSpec{.deadline = 1h}};
    EXPECT_EQ(call("PUT /v1/node/" + node.hello.node.id + "/drain", to_json(request)).status, 200);
  }
};

}  // namespace berth::server
