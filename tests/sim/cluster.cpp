#include "cluster.hpp"

#include <algorithm>

#include "api/server_routes.hpp"
#include "jobspec/job_file.hpp"
#include "server/fencing.hpp"
#include "server/recovery/restore.hpp"
#include "server/recovery/roll_call.hpp"
#include "support/fake_crypto.hpp"
#include "support/recording_responder.hpp"

namespace berth::sim {
namespace {

std::string job_file(const JobPlan& plan) {
  std::string in_group = plan.type == "service" ? "update { max_parallel = 0 }\n" : "";
  in_group += plan.in_group + "\n";
  std::string in_task = plan.in_task;
  if (!plan.machine.empty()) {
    in_group += fmt::format("constraint {{\n attribute = \"${{node.unique.name}}\"\n value = \"{}\"\n}}\n",
                            plan.machine);
  }
  for (const std::string& volume : plan.volumes) {
    in_group += fmt::format(R"(
      volume "{0}" {{
        type            = "csi"
        source          = "{0}"
        access_mode     = "{1}"
        attachment_mode = "file-system"
        read_only       = {2}
      }})",
                            volume, plan.mode, plan.read_only);
    in_task += fmt::format("\nvolume_mount {{\n volume = \"{0}\"\n destination = \"/{0}\"\n}}", volume);
  }
  return fmt::format(R"(
    job "{}" {{
      type = "{}"
      group "main" {{
        count = {}
        restart {{
          attempts = 1
          delay    = "1s"
          interval = "1m"
          mode     = "fail"
        }}
        reschedule {{
          attempts       = 0
          delay          = "5s"
          delay_function = "constant"
          unlimited      = true
        }}
        {}
        task "{}" {{
          driver = "fake"
          env {{ VERSION = "{}" }}
          {}
        }}
      }}
    }})",
                     plan.id, plan.type, plan.count, in_group, plan.id, plan.version, in_task);
}

// Written from the CSI specification, apart from the rules that are under test.
bool may_coexist(const User& one, const std::string& one_mode, const User& other,
                 const std::string& other_mode) {
  if (one_mode.starts_with("multi-node") && other_mode.starts_with("multi-node")) {
    const bool allows_many = one_mode == "multi-node-multi-writer" && other_mode == one_mode;
    return allows_many || !one.writes || !other.writes;
  }
  return one_mode == "single-node-multi-writer" && other_mode == one_mode && one.machine == other.machine;
}

}  // namespace

Cluster::Cluster(uint64_t seed, int machine_count, bool attaches, bool stages, bool with_leases)
    : random(seed) {
  provider.attaches = attaches;
  provider.stages = stages;
  for (int number = 1; number <= machine_count; ++number) {
    Machine& added = machines.emplace_back(fmt::format("m{}", number), executor, random, provider);
    if (with_leases) {
      added.neighbour = [this](const std::string& name) -> Machine& {
        return *std::ranges::find(machines, name, &Machine::name);
      };
      added.backstop.drift_per_mille = static_cast<int>(random.below(11)) - 5;
    }
    added.start_agent();
  }
  if (with_leases)
    provider.is_fenced = [this](const CallRecord& call) {
      return fenced_.contains({call.disk, call.machine});
    };
  start_server();
  add_volume("data");
  run(3s);
}

void Cluster::start_server() {
  if (server_) return;
  storage.emplace(executor, disk_).latency = 1ms;
  server_.emplace(settings, executor, random, *storage, share(testing::FakeCrypto()),
                  [](const Request&, const auto& responder) { responder->send({.status = 404}); });
  router_.add(api::server_routes(*server_));
  BERTH_ASSERT(server_->start().ok());
  for (Machine& machine : machines) {
    open_to(machine);
  }
}

void Cluster::open_to(Machine& machine) {
  machine.server = [this](std::unique_ptr<Link> link) { server_->accept(std::move(link)); };
}

Machine& Cluster::add_machine() {
  Machine& machine =
      machines.emplace_back(fmt::format("m{}", machines.size() + 1), executor, random, provider);
  if (server_) open_to(machine);
  machine.start_agent();
  return machine;
}

Status Cluster::await(const std::function<void(std::function<void(Status)>)>& begin) {
  std::optional<Status> outcome;
  begin([&](Status status) { outcome = std::move(status); });
  run_until([&] { return outcome.has_value(); });
  BERTH_ASSERT(outcome.has_value());
  return *outcome;
}

std::string Cluster::save() {
  const Ref<snapshot::Contents> contents = *server::capture_state(server_->context());
  if (!await([&](auto done) { server_->context().store.when_durable(done); })) return "";
  snapshot::Writer writer(contents);
  std::string file;
  for (std::string piece = writer.next(); !piece.empty(); piece = writer.next()) {
    file += piece;
  }
  return file;
}

void Cluster::restore(const std::string& file) {
  const Status restored =
      await([&](auto done) { server::restore(*server_, *server::read_saved_state(file), done); });
  BERTH_ASSERT(restored.ok());
}

void Cluster::restore_on_fresh_server(const std::string& file) {
  kill_server();
  disk_.clear();
  start_server();
  restore(file);
}

void Cluster::reincarnate_from(const testing::FakeDisk& older) {
  kill_server();
  disk_ = older;
  start_server();
  const Status renewed = await([&](auto done) { server::reincarnate(*server_, done); });
  BERTH_ASSERT(renewed.ok());
}

void Cluster::end_roll_call() {
  server::Edit edit(server_->context());
  server::end_roll_call(edit);
  edit.commit();
}

void Cluster::kill_server() {
  for (Machine& machine : machines) {
    machine.server = nullptr;
  }
  router_ = {};
  server_.reset();
  storage.reset();
}

void Cluster::add_volume(const std::string& id, const std::string& disk) {
  CsiVolume volume{.id = {id},
                   .namespace_ = "default",
                   .external_id = {disk.empty() ? "vol-" + id : disk},
                   .plugin_id = std::string(plugin_id),
                   .secrets = {{"key", "hunter2"}}};
  for (const char* mode : {"single-node-writer", "single-node-reader-only", "single-node-multi-writer",
                           "multi-node-reader-only", "multi-node-single-writer", "multi-node-multi-writer"}) {
    volume.requested_capabilities.push_back({"file-system", mode});
  }
  provider.attached.try_emplace(volume.external_id.text);
  server::Edit edit(server_->context());
  edit.put(std::move(volume));
  edit.commit();
}

void Cluster::change_volume(const std::string& id, const std::function<void(CsiVolume&)>& change) {
  CsiVolume changed = *volume(id);
  change(changed);
  server::Edit edit(server_->context());
  edit.put(std::move(changed));
  edit.commit();
}

Ref<CsiVolume> Cluster::volume(const std::string& id) const {
  return state().find<CsiVolume>(store::volume_key("default", {id}));
}

void Cluster::request(std::string_view line, std::string body) {
  if (!server_) return;
  const size_t space = line.find(' ');
  router_.handle(
      {std::string(line.substr(0, space)), std::string(line.substr(space + 1)), {}, std::move(body)},
      std::make_shared<testing::RecordingResponder>());
}

void Cluster::submit(const JobPlan& plan) {
  const jobspec::JobFile file = jobspec::parse_job_file("job.hcl", job_file(plan));
  BERTH_ASSERT(file.job.has_value());
  mode_of_job_[plan.id] = plan.mode;
  request("PUT /v1/jobs", R"({"Job":)" + to_json(file.job) + "}");
}

Result<std::string> Cluster::fence(const Machine& machine) {
  server::Edit edit(server_->context());
  Result<std::string> said =
      server::fence_node(edit, machine.node_id(), [&](const std::string&) { return machine.has_agent(); });
  if (said) edit.commit();
  return said;
}

Result<std::string> Cluster::detach(const std::string& volume_id, const Machine& machine, bool force) {
  server::Edit edit(server_->context());
  Result<std::string> said = server::detach_volume(edit, *volume(volume_id), machine.node_id(), force);
  if (said) edit.commit();
  return said;
}

void Cluster::step() {
  executor.step_ahead();
  note_fences();
  check_users();
}

void Cluster::note_fences() {
  std::erase_if(fenced_, [this](const auto& pair) {
    // A stage that was under way before the fence may still land, until the disk is detached.
    if (provider.attached[pair.first].contains(pair.second)) return false;
    return std::ranges::none_of(provider.machines.at(pair.second)->table,
                                [&](const auto& mount) { return mount.second.disk == pair.first; });
  });
  if (!server_) return;
  // The claims of a purged node go as soon as they are revoked.
  for (const auto& [id, attachment] : state().table<CsiAttachment>().rows()) {
    if (!state().find<Node>(attachment->node_id))
      fenced_.emplace(attachment->external_id.text, attachment->node_name);
  }
  for (const auto& [id, claim] : state().table<CsiClaim>().rows()) {
    if (claim->step == ClaimStep::granted) fenced_.erase({claim->external_id.text, claim->node_name});
    if (claim->step == ClaimStep::revoked) fenced_.emplace(claim->external_id.text, claim->node_name);
  }
}

void Cluster::run(Duration time) {
  run_until([] { return false; }, time);
}

bool Cluster::run_until(const std::function<bool()>& condition, Duration limit) {
  bool is_late = false;
  const Subscription deadline = executor.after(limit, [&] { is_late = true; });
  while (!is_late && !condition()) {
    step();
  }
  return !is_late;
}

std::vector<User> Cluster::users() {
  std::vector<User> all;
  for (Machine& machine : machines) {
    std::ranges::move(machine.users(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> Cluster::who() {
  std::vector<std::string> names;
  for (const User& user : users()) {
    names.push_back(user.job_id + "@" + user.machine);
  }
  std::ranges::sort(names);
  return names;
}

void Cluster::check_users() {
  if (!provider.violations.empty()) return;
  const std::vector<User> all = users();
  for (const User& one : all) {
    if (provider.attaches && !provider.attached[one.disk].contains(one.machine)) {
      provider.violations.push_back(
          fmt::format("{} was pulled from under {} on {}", one.disk, one.job_id, one.machine));
    }
    for (const User& other : all) {
      if (one.disk != other.disk || one.alloc_id >= other.alloc_id) continue;
      if (may_coexist(one, mode_of_job_.at(one.job_id), other, mode_of_job_.at(other.job_id))) continue;
      provider.violations.push_back(fmt::format("{} has two users: {} on {} and {} on {}", one.disk,
                                                one.job_id, one.machine, other.job_id, other.machine));
    }
  }
}

std::vector<std::string> Cluster::leftovers() const {
  std::vector<std::string> found;
  for (const auto& [id, claim] : state().table<CsiClaim>().rows()) {
    found.push_back("claim " + to_json(*claim));
  }
  for (const auto& [id, attachment] : state().table<CsiAttachment>().rows()) {
    if (attachment->step != AttachStep::detached) found.push_back("attachment " + to_json(*attachment));
  }
  for (const auto& [disk, on] : provider.attached) {
    if (!on.empty()) found.push_back(fmt::format("{} is attached to {}", disk, *on.begin()));
  }
  for (const Machine& machine : machines) {
    if (!machine.mounts.table.empty()) found.push_back(machine.name() + " has a mount");
    if (!machine.mounts.directories.empty()) found.push_back(machine.name() + " has a directory");
    const auto records = machine.disk.find("client_mounts");
    if (records != machine.disk.end() && !records->second.empty()) {
      found.push_back(machine.name() + " has the record " + records->second.begin()->second);
    }
  }
  return found;
}

}  // namespace berth::sim
