#include "world.hpp"

#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "model/job_defaults.hpp"
#include "scheduler/disconnects.hpp"

namespace berth::scheduler {
namespace {

std::string name_of(const Allocation& alloc) {
  const std::string place =
      runs_on_every_node(*alloc.job) ? alloc.node_name : std::to_string(index_of(alloc));
  return alloc.task_group == "app" ? place : alloc.task_group + "." + place;
}

// Empty where the change is only the other side of a replacement.
std::string_view verb_for(const Allocation* before, const Allocation& after) {
  if (before == nullptr && is_canary(after)) return "canary";
  if (before == nullptr) return after.previous_allocation.empty() ? "place" : "replace";
  if (after.client_status != before->client_status)
    return after.client_status == ClientStatus::unknown ? "miss" : "lose";
  if (before->disconnected_at && !after.disconnected_at) return "keep";
  if (after.next_allocation != before->next_allocation) return "";
  if (after.desired_status != before->desired_status) return "stop";
  return after.followup_eval_id != before->followup_eval_id ? "postpone" : "update";
}

std::string sum_up(const Plan& plan, const store::State& before) {
  std::map<std::string_view, std::multiset<std::string>> names;
  for (const Allocation& alloc : plan.allocations) {
    names[verb_for(before.find<Allocation>(alloc.id).get(), alloc)].insert(name_of(alloc));
  }
  for (const auto& [group, queued] : plan.queued) {
    if (queued > 0) names["queue"].insert(std::to_string(queued));
  }
  std::vector<std::string> parts;
  for (const char* verb :
       {"lose", "miss", "keep", "stop", "update", "postpone", "replace", "canary", "place", "queue"}) {
    if (names.contains(verb)) parts.push_back(fmt::format("{} {}", verb, join(names[verb], " ")));
  }
  return join(parts, ", ");
}

}  // namespace

Node make_node(const std::string& name) {
  return {.id = name,
          .name = name,
          .datacenter = "dc1",
          .node_pool = "default",
          .node_resources = {.cpu = {4000, 4, {0, 1, 2, 3}},
                             .memory = {4000},
                             .disk = {10'000},
                             .networks = {{.ip = "10.0.0.1"}}},
          .drivers = {{"raw_exec", {.detected = true, .healthy = true}}},
          .status = NodeStatus::ready};
}

Task make_task(const std::string& name) {
  return {.name = name, .driver = "raw_exec", .resources = Resources{.cpu = 100, .memory_mb = 100}};
}

Job make_job(int count, const std::string& type) {
  const TaskGroup group{.name = "app",
                        .count = count,
                        .tasks = {make_task("main")},
                        .ephemeral_disk = EphemeralDisk{.size_mb = 10}};
  return {.id = "web", .type = type, .datacenters = {"*"}, .task_groups = {group}};
}

Job with_new_release(Job job) {
  for (TaskGroup& group : job.task_groups) {
    group.tasks.front().env["RELEASE"] += "+";
  }
  return job;
}

World::World(std::initializer_list<const char*> node_names, uint64_t seed) : random_(seed) {
  for (const char* name : node_names) {
    add(make_node(name));
  }
}

void World::add(Node node) {
  state.put(share(std::move(node)));
}

void World::change_node(const std::string& name, const std::function<void(Node&)>& change) {
  Node node = *state.find<Node>(name);
  change(node);
  add(std::move(node));
}

void World::take_down(const std::string& name) {
  change_node(name, [](Node& node) { node.status = NodeStatus::down; });
}

void World::submit(Job job) {
  apply_defaults(job);
  job_id_ = *job.id;
  const Ref<Job> before = this->job();
  job.modify_index = job.job_modify_index = ++index_;
  job.create_index = before ? *before->create_index : index_;
  job.version = before ? *before->version + 1 : 0;
  state.put(share(std::move(job)));
}

void World::purge() {
  state.exchange<Job>(store::job_key("default", job_id_), nullptr);
}

std::string World::evaluate() {
  const Evaluation eval{.id = random_.uuid(), .namespace_ = "default", .job_id = job_id_};
  plan = schedule({state, config, now, random_}, eval);
  std::string summary = sum_up(plan, state);
  commit();
  return summary;
}

void World::commit() {
  ++index_;
  for (Allocation alloc : plan.allocations) {
    if (alloc.create_index == 0) alloc.create_index = index_;
    alloc.modify_time = now;
    state.put(share(std::move(alloc)));
  }
  for (const Allocation& victim : plan.preempted) {
    state.put(share(victim));
  }
  for (Deployment deployment : plan.deployments) {
    if (deployment.create_index == 0) deployment.create_index = index_;
    state.put(share(std::move(deployment)));
  }
  for (const Evaluation& eval : plan.follow_ups) {
    state.put(share(eval));
  }
}

std::string World::run(Job job) {
  submit(std::move(job));
  return evaluate();
}

void World::establish(Job job) {
  run(std::move(job));
  let_clients_work();
  if (deployment()) set_deployment_status(DeploymentStatus::successful);
}

void World::let_clients_work() {
  for (const Ref<Allocation>& stored : state.table<Allocation>().with_prefix("")) {
    const Ref<Node> node = state.find<Node>(stored->node_id);
    if (has_ended(*stored) || (is_unknown(*stored) && node->status != NodeStatus::ready)) continue;
    change(*stored, [](Allocation& alloc) {
      if (awaits(alloc, TakeoverCue::images) && !is_terminal(alloc)) {
        alloc.takeover = share(Takeover{.from = alloc.takeover->from, .has_images = true});
        return;
      }
      alloc.client_status = is_terminal(alloc) ? ClientStatus::complete : ClientStatus::running;
      if (alloc.deployment_id.empty() && !alloc.takeover) return;
      alloc.deployment_status = AllocDeploymentStatus{.healthy = true, .canary = is_canary(alloc)};
    });
  }
}

void World::fail(std::string_view name) {
  change(name, [&](Allocation& alloc) {
    alloc.client_status = ClientStatus::failed;
    alloc.task_states = share(TaskStates{{"main", {.finished_at = now}}});
  });
}

void World::complete(std::string_view name) {
  change(name, [](Allocation& alloc) { alloc.client_status = ClientStatus::complete; });
}

void World::change(std::string_view name, const std::function<void(Allocation&)>& change) {
  this->change(alloc(name), change);
}

void World::change(const Allocation& alloc, const std::function<void(Allocation&)>& change) {
  Allocation changed = alloc;
  change(changed);
  changed.modify_time = now;
  state.put(share(std::move(changed)));
}

void World::set_deployment_status(DeploymentStatus status) {
  Deployment changed = *deployment();
  changed.status = status;
  state.put(share(std::move(changed)));
}

void World::promote() {
  Deployment changed = *deployment();
  for (auto& [name, group] : changed.task_groups) {
    group.promoted = group.desired_canaries > 0;
  }
  state.put(share(std::move(changed)));
}

const Allocation& World::alloc(std::string_view name) const {
  const Allocation* newest = nullptr;
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::job_key("default", job_id_))) {
    if (name_of(*alloc) != name) continue;
    if (newest == nullptr || alloc->create_index > newest->create_index) newest = alloc.get();
  }
  BERTH_ASSERT(newest != nullptr);
  return *newest;
}

std::vector<Ref<Allocation>> World::live() const {
  std::vector<Ref<Allocation>> found = state.allocations_by_job().list(store::job_key("default", job_id_));
  std::erase_if(found, [](const Ref<Allocation>& alloc) { return is_terminal(*alloc); });
  return found;
}

Ref<Job> World::job() const {
  return state.find<Job>(store::job_key("default", job_id_));
}

Ref<Deployment> World::deployment() const {
  return state.latest_deployment(*job());
}

const DeploymentState& World::rollout() const {
  return deployment()->task_groups.at("app");
}

std::string World::layout() const {
  std::map<std::string, int> counts;
  for (const Ref<Allocation>& alloc : live()) {
    ++counts[alloc->node_name];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [node, count] : counts) {
    parts.push_back(fmt::format("{}:{}", node, count));
  }
  return join(parts, " ");
}

}  // namespace berth::scheduler
