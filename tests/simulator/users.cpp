#include "users.hpp"

#include <algorithm>
#include <span>

#include "model/drain_request.hpp"

namespace berth::sim {
namespace {

constexpr Duration user_patience = 15s;

// The last four share a volume, where no attachment keeps writers apart.
const std::vector<JobPlan> plans_with_volumes = {
    {.id = "db", .port = 5432},
    {.id = "rival", .port = 5432},
    {.id = "both", .volumes = {"data", "logs"}},
    {.id = "alias", .volumes = {"same-disk"}},
    {.id = "backup", .volumes = {"logs", "data"}, .mode = "single-node-reader-only", .read_only = true},
    {.id = "pair", .volumes = {"logs"}, .mode = "single-node-multi-writer", .count = 2},
    {.id = "author", .volumes = {"shared"}, .mode = "multi-node-single-writer"},
    {.id = "editor", .volumes = {"shared"}, .mode = "multi-node-single-writer"},
    {.id = "readers", .volumes = {"shared"}, .mode = "multi-node-reader-only", .read_only = true, .count = 2},
    {.id = "crowd", .volumes = {"shared", "logs"}, .mode = "multi-node-multi-writer", .count = 3},
};

const std::vector<JobPlan> plans_that_want_room = {
    {.id = "web", .volumes = {}, .count = 3, .memory_mb = 900, .port = 0, .rolls = true},
    {.id = "proxy", .volumes = {}, .count = 2, .port = 80},
    {.id = "gateway", .volumes = {}, .count = 3, .port = 80},
    {.id = "cache", .volumes = {}, .count = 3, .memory_mb = 2500, .port = 0},
    {.id = "index", .volumes = {}, .count = 3, .memory_mb = 2000},
    {.id = "daemon", .volumes = {}, .type = "system", .memory_mb = 500, .port = 9100},
};

const std::vector<std::string> disconnect_blocks = {
    "disconnect {\nlost_after = \"2m\"\nreconcile = \"keep_replacement\"\n}",
    "disconnect { stop_on_client_after = \"15s\" }",
    "disconnect {\nlost_after = \"1h\"\nreconcile = \"keep_original\"\n}",
    "disconnect { replace = false }",
};

bool is_success(const Response& answer) {
  return answer.status == 200;
}

}  // namespace

Users::Users(Cluster& cluster, bool expect_losses) : cluster_(cluster), expect_losses_(expect_losses) {
  cluster_.add_volume("logs");
  cluster_.add_volume("shared");
  cluster_.add_volume("same-disk", "vol-data");
  cluster_.run(1s);

  const auto add = [this](std::span<const JobPlan> candidates, size_t up_to) {
    while (plans_.size() < up_to) {
      const JobPlan& plan = cluster_.pick(candidates);
      if (std::ranges::count(plans_, plan.id, &JobPlan::id) == 0) plans_.push_back(plan);
    }
  };
  add(std::span(plans_with_volumes).last(cluster_.one_in(3) ? 4 : plans_with_volumes.size()), 4);
  add(plans_that_want_room, 6);
  for (JobPlan& plan : plans_) {
    if (plan.type == "service" && cluster_.one_in(4)) plan.in_group = cluster_.pick(disconnect_blocks);
    if (cluster_.one_in(2)) plan.in_task = "kill_timeout = \"30s\"";
  }
}

void Users::send(const std::string& line, std::string body, OnAnswer answered) {
  const ServerMachine& server = cluster_.pick(cluster_.servers);
  cluster_.chronicle.note("user", "{} at {}", line, server.agent.name());
  const auto take = [this, line, answered = std::move(answered)](const Result<Response>& answer) {
    if (!answer || !is_success(*answer))
      cluster_.chronicle.note("user", "{} failed: {}", line, answer ? answer->body : "no answer");
    if (answer && answered) answered(*answer);
  };
  requests_.push_back(cluster_.network.ask({"user", cluster_.executor}, server.host() + ":4646",
                                           request_for(line, std::move(body)), user_patience, take));
}

void Users::insist(const std::string& line, const std::string& body, const OnAnswer& succeeded) {
  constexpr int most_tries = 30;
  const auto is_done = std::make_shared<bool>();
  for (int tries = 0; tries < most_tries && !*is_done; ++tries) {
    send(line, body, [is_done, succeeded](const Response& answer) {
      if (!is_success(answer)) return;
      *is_done = true;
      if (succeeded) succeeded(answer);
    });
    cluster_.run_until([&] { return *is_done; }, user_patience);
  }
  if (!*is_done) cluster_.chronicle.violation("{} keeps failing", line);
}

void Users::act() {
  const uint64_t choice = cluster_.dice.below(20);
  if (choice < 13) return change_job();
  if (choice < 15) return write_note();
  if (choice < 17) return send("GET /v1/vars", "", note_checker());
  choice < 19 ? change_drain() : send("PUT /v1/system/gc", "");
}

void Users::run(const JobPlan& plan) {
  cluster_.referee.learn_of(plan);
  send_about(plan, "PUT /v1/job/" + plan.id, registration_of(plan), [version = plan.version](const Job* job) {
    return job != nullptr && job->stop != true &&
           job->task_groups.front().tasks.front().env.at("VERSION") == std::to_string(version);
  });
}

void Users::change_job() {
  JobPlan& plan = cluster_.pick(plans_);
  const std::string path = "/v1/job/" + plan.id;
  const uint64_t choice = cluster_.dice.below(10);
  if (choice < 3) ++plan.version;
  if (choice < 6) return run(plan);
  if (choice < 8) {
    const auto count = static_cast<int>(cluster_.dice.below(plan.type == "system" ? 2 : 4));
    // One that is stopped, or has nothing to run, may be collected.
    return send_about(
        plan, "PUT " + path + "/scale", fmt::format(R"({{"Count":{},"Target":{{"Group":"main"}}}})", count),
        [count](const Job* job) { return job == nullptr || job->task_groups.front().count == count; });
  }
  const bool purges = choice == 9;
  send_about(plan, fmt::format("DELETE {}?purge={}", path, purges), "",
             [purges](const Job* job) { return job == nullptr || (!purges && job->stop == true); });
}

void Users::send_about(const JobPlan& plan, const std::string& line, std::string body,
                       const Promise& promise) {
  JobHistory& history = histories_[plan.id];
  const bool is_alone = history.unanswered++ == 0;
  history.promise = nullptr;
  send(line, std::move(body), [=, &history, number = ++history.requests](const Response& answer) {
    if (answer.status >= 500) return;
    --history.unanswered;
    if (is_success(answer) && is_alone && history.requests == number) history.promise = promise;
  });
}

void Users::check_promises() {
  for (const auto& [id, history] : histories_) {
    if (!history.promise || expect_losses_) continue;
    cluster_.chronicle.count("an acknowledged change to a job was found");
    if (!history.promise(cluster_.state().find<Job>(store::job_key("default", id)).get()))
      cluster_.chronicle.violation("the last change to job {} was acknowledged and is lost", id);
  }
  insist("GET /v1/vars", "", note_checker());
}

void Users::change_drain() {
  DrainRequest request{.mark_eligible = true};
  if (cluster_.one_in(2))
    request = {DrainSpec{cluster_.pick(std::vector<Duration>{forced_drain_deadline, 10s, 1h})}};
  send(fmt::format("PUT /v1/node/{}/drain", cluster_.pick(cluster_.machines).node_id()), to_json(request));
}

void Users::write_note() {
  const std::string path = fmt::format("notes/{}", ++notes_written_);
  send("PUT /v1/var/" + path, R"({"Items":{"text":"kept"}})", [this, path](const Response& answer) {
    if (expect_losses_ || !is_success(answer)) return;
    acknowledged_notes_.push_back(path);
    send("GET /v1/vars", "", note_checker());
  });
}

// For a listing that is asked for now, whichever server answers and whoever that takes for the leader.
Users::OnAnswer Users::note_checker() const {
  return [this, expected = acknowledged_notes_](const Response& listing) {
    if (!is_success(listing)) return;
    for (const std::string& path : expected) {
      if (listing.body.find('"' + path + '"') == std::string::npos)
        cluster_.chronicle.violation("{} was acknowledged and is lost", path);
    }
    cluster_.chronicle.count("an acknowledged write was read back", expected.size());
  };
}

}  // namespace berth::sim
