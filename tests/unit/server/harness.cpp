#include "harness.hpp"

#include <algorithm>

#include "api/access/gate.hpp"
#include "api/access/server_authority.hpp"
#include "api/server_routes.hpp"
#include "support/fake_link.hpp"

namespace berth::server {

ScriptedNode::ScriptedNode(testing::FakeExecutor& executor, int number) : executor_(executor) {
  hello.region = "global";
  Node& node = hello.node;
  node.id = fmt::format("{:08}-0000-0000-0000-000000000000", number);
  node.secret_id = "hush";
  node.name = fmt::format("c{}", number);
  node.datacenter = "dc1";
  node.node_pool = "default";
  node.attributes = {{"driver.raw_exec", "1"}};
  node.drivers["raw_exec"] = {.detected = true, .healthy = true};
  node.node_resources = {.cpu = {.cpu_shares = 100'000}, .memory = {1000}, .disk = {100'000}};
  node.node_resources.networks.push_back({.ip = fmt::format("10.0.0.{}", number)});
}

void ScriptedNode::connect(Server& server) {
  auto [ours, theirs] = testing::make_link_pair(executor_);
  server.accept(std::move(theirs));
  channel_.emplace(std::move(ours),
                   protocol::Channel::Callbacks{
                       .received = [this](const protocol::Message& message) { receive(message); },
                       .requested =
                           [this](const Request& request, const auto& responder) {
                             responder->send(answer ? answer(request)
                                                    : Response{200, {}, hello.node.name + request.target});
                           },
                       .closed = [this](const Error&) { connected = false; }});
  channel_->send(hello);
  beat();
  executor_.settle();
}

void ScriptedNode::beat() {
  pulse_ = executor_.after(5s, [this] {
    channel_->send(protocol::Heartbeat{});
    beat();
  });
}

void ScriptedNode::report(const std::string& alloc_id, ClientStatus status, std::optional<bool> healthy) {
  protocol::AllocReport report{.id = alloc_id, .client_status = status, .healthy = healthy};
  if (assigned.contains(alloc_id)) report.deployment_id = assigned[alloc_id]->deployment_id;
  report.services = services[alloc_id];
  if (has_ended(status)) {
    report.task_states["main"] = {.state = TaskPhase::dead,
                                  .failed = status == ClientStatus::failed,
                                  .finished_at = executor_.wall_time()};
  }
  send(std::move(report));
}

void ScriptedNode::send(protocol::AllocReport report) {
  channel_->send(protocol::Reports{.allocations = {std::move(report)}});
  executor_.settle();
}

Response ScriptedNode::ask(Request request) {
  const auto exchange = std::make_shared<testing::RecordingResponder>();
  channel_->forward(std::move(request), exchange);
  executor_.settle();
  return exchange->response;
}

void ScriptedNode::receive(const protocol::Message& message) {
  if (std::holds_alternative<protocol::Welcome>(message)) connected = true;
  if (const auto* refused = std::get_if<protocol::Refusal>(&message)) refusal = refused->reason;
  if (const auto* ack = std::get_if<protocol::ReportsAck>(&message)) acks.push_back(ack->error);
  if (const auto* news = std::get_if<protocol::Assignments>(&message)) {
    ++assignment_messages;
    if (news->complete) assigned.clear();
    for (const Ref<Allocation>& alloc : news->allocations) {
      assigned[alloc->id] = alloc;
    }
    for (const std::string& id : news->removed) {
      assigned.erase(id);
    }
  }
}

ServerTest::ServerTest() {
  restart();
}

void ServerTest::restart() {
  router = {};
  server.reset();
  storage.emplace(executor, disk);
  server.emplace(settings, executor, random, *storage, crypto,
                 std::bind_front(&api::Router::handle, &router));
  router.set_gate(api::make_gate(api::server_authority(*server), audit));
  router.add(api::server_routes(*server));
  EXPECT_TRUE(server->start().ok());
  executor.settle();
}

ScriptedNode& ServerTest::add_node() {
  nodes.push_back(std::make_unique<ScriptedNode>(executor, static_cast<int>(nodes.size()) + 1));
  nodes.back()->connect(*server);
  return *nodes.back();
}

ServerTest::Exchange ServerTest::begin(std::string_view line, std::string body) {
  const size_t space = line.find(' ');
  auto exchange = std::make_shared<testing::RecordingResponder>();
  router.handle(
      {std::string(line.substr(0, space)), std::string(line.substr(space + 1)), headers, std::move(body)},
      exchange);
  executor.settle();
  return exchange;
}

Response ServerTest::call(std::string_view line, std::string body) {
  const Exchange exchange = begin(line, std::move(body));
  while (exchange->take_more()) {
    executor.settle();
  }
  EXPECT_TRUE(exchange->ended) << line;
  return exchange->response;
}

std::string ServerTest::job_file(const std::string& id, int count, const std::string& in_group,
                                 const std::string& type, const std::string& version) {
  return fmt::format(R"(
    job "{}" {{
      type = "{}"
      group "app" {{
        count = {}
        {}
        task "main" {{
          driver = "raw_exec"
          config {{ command = "/bin/v{}" }}
          resources {{ memory = 100 }}
        }}
      }}
    }})",
                     id, type, count, in_group, version);
}

std::string ServerTest::request_for(const std::string& job_hcl) {
  const Response parsed = call("PUT /v1/jobs/parse", R"({"JobHCL":)" + to_json(job_hcl) + "}");
  EXPECT_EQ(parsed.status, 200) << parsed.body;
  return R"({"Job":)" + parsed.body + "}";
}

void ServerTest::submit(const std::string& job_hcl) {
  const Response reply = call("PUT /v1/jobs", request_for(job_hcl));
  EXPECT_EQ(reply.status, 200) << reply.body;
}

std::vector<std::string> ServerTest::ids(const std::string& path) {
  const Response reply = call("GET " + path);
  EXPECT_EQ(reply.status, 200) << reply.body;
  std::vector<std::string> found;
  if (const auto document = JsonDocument::parse(reply.body)) {
    document->root().for_each_item([&](JsonNode item) { found.emplace_back(item.find("ID")->as_string()); });
  }
  return found;
}

GroupSummary ServerTest::summary(const std::string& id) const {
  return state().find<JobSummary>(store::job_key("default", id))->summary.at("app");
}

std::vector<Ref<Allocation>> ServerTest::live(const std::string& job_id) const {
  std::vector<Ref<Allocation>> allocs = state().allocations_by_job().list(store::job_key("default", job_id));
  std::erase_if(allocs, [](const Ref<Allocation>& alloc) { return is_terminal(*alloc); });
  std::ranges::sort(allocs, {}, [](const Ref<Allocation>& alloc) { return alloc->create_index; });
  return allocs;
}

void ServerTest::act(ScriptedNode& node, std::optional<bool> healthy) {
  for (const Ref<Allocation>& alloc : state().allocations_by_node().list(node.hello.node.id)) {
    if (has_ended(*alloc)) continue;
    if (alloc->desired_status != DesiredStatus::run) {
      node.report(alloc->id, ClientStatus::complete);
    } else if (!health_of(*alloc)) {
      node.report(alloc->id, ClientStatus::running, healthy);
    }
  }
}

}  // namespace berth::server
