#pragma once

#include "harness.hpp"
#include "model/dispatch.hpp"

namespace berth::server {

// The wall clock starts on Friday, 15 January 2027, at 08:00 UTC.
class LaunchTest : public ServerTest {
 protected:
  // `top` goes at the job's own level. Ten of its tasks fill a node.
  static std::string job_with(const std::string& id, const std::string& top,
                              const std::string& type = "batch", const std::string& version = "1") {
    std::string text = job_file(id, 1, type == "batch" ? "reschedule { attempts = 0 }" : "", type, version);
    return text.insert(text.find("group"), replace_all(top, ";", "\n") + "\n");
  }

  // What a submission is refused with.
  std::string refusal_of(const std::string& job_hcl) {
    const Response reply = call("PUT /v1/jobs", request_for(job_hcl));
    EXPECT_EQ(reply.status, 400) << reply.body;
    return reply.body;
  }

  // The child's ID. `path` goes on from the job's.
  std::string launch(const std::string& path, const std::string& body = "") {
    const Response reply = call("PUT /v1/job/" + path, body);
    EXPECT_EQ(reply.status, 200) << reply.body;
    return reply.status == 200 ? from_json<DispatchReply>(reply.body)->dispatched_job_id : "";
  }

  // In the order of their IDs.
  std::vector<std::string> children(const std::string& parent) const {
    std::vector<std::string> found;
    for (const Ref<Job>& child : state().table<Job>().with_prefix(store::job_key("default", parent + "/"))) {
      if (child->parent_id == parent) found.push_back(*child->id);
    }
    return found;
  }

  std::vector<std::string> placed_children(const std::string& parent) const {
    std::vector<std::string> found = children(parent);
    std::erase_if(found, [this](const std::string& id) { return live(id).empty(); });
    return found;
  }

  ChildrenSummary counts(const std::string& parent) const {
    return state().find<JobSummary>(store::job_key("default", parent))->children;
  }

  void finish(const std::string& job_id, ClientStatus status = ClientStatus::complete) {
    ASSERT_THAT(live(job_id), SizeIs(1)) << job_id;
    nodes.front()->report(live(job_id).front()->id, status);
  }

  void stay_down(Duration length) {
    router = {};
    server.reset();
    executor.advance(length);
    restart();
    for (const auto& node : nodes) {
      node->connect(*server);
    }
  }
};

}  // namespace berth::server
