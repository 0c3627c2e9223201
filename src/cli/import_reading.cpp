#include "cli/import_reading.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include "cli/variable_input.hpp"
#include "importer/holds.hpp"
#include "importer/job_translation.hpp"
#include "model/csi_messages.hpp"
#include "model/plugin_status.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view rows_per_page = "100";

// The few fields that are wanted from any list. Nomad's statuses stay text, so that a new one is no fault.
struct ListedRow {
  std::string id;
  std::string name;
  std::string path;
  std::string type;
  std::string status;
  std::string parent_id;
  std::string job_id;
  uint64_t job_version = 0;
  uint64_t create_index = 0;
  std::string task_group;
  std::string client_status;
  std::string node_name;
  std::string external_node_id;
};
BOOST_DESCRIBE_STRUCT(ListedRow, (),
                      (id, name, path, type, status, parent_id, job_id, job_version, create_index, task_group,
                       client_status, node_name, external_node_id))

// Nomad gives a pool's TTL as a number here. It has no effect in Berth.
struct ListedPool {
  std::string name;
  std::string description;
  StringMap meta;
  std::optional<PoolSchedulerConfig> scheduler_configuration;
};
BOOST_DESCRIBE_STRUCT(ListedPool, (), (name, description, meta, scheduler_configuration))

struct ShownVolumeUse {
  std::string provider;
  std::string access_mode;
  bool controller_required = false;
  Map<RawJson> read_allocs;
  Map<RawJson> write_allocs;
  std::vector<ListedRow> attachments;
};
BOOST_DESCRIBE_STRUCT(ShownVolumeUse, (),
                      (provider, access_mode, controller_required, read_allocs, write_allocs, attachments))

struct ShownScheduler {
  SchedulerConfig scheduler_config;
};
BOOST_DESCRIBE_STRUCT(ShownScheduler, (), (scheduler_config))

struct ShownJobs {
  std::optional<Job> job;  // Of an allocation.
  std::vector<Job> versions;
};
BOOST_DESCRIBE_STRUCT(ShownJobs, (), (job, versions))

enum class Paging { by_pages, at_once };

template <class T>
Result<std::vector<T>> read_whole_list(const Api& api, const Target& list, Paging paging = Paging::by_pages) {
  const Target first = list.with("per_page", paging == Paging::by_pages ? rows_per_page : "");
  std::vector<T> all;
  std::set<std::string> tokens;
  for (std::string token; tokens.insert(token).second;) {
    const Result<Reply> page = api.get(first.with("next_token", token));
    Result<std::vector<T>> rows = decode<std::vector<T>>(page);
    if (!rows) return rows.error();
    std::ranges::move(*rows, std::back_inserter(all));
    if (page->next_token.empty()) return all;
    token = page->next_token;
  }
  return failure("its pages go round in a circle");
}

// Goes on past a fault, and keeps a sentence about it.
class InventoryReader {
 public:
  InventoryReader(Api api, std::vector<std::string>& unread) : api_(std::move(api)), unread_(unread) {}

  // Nomad's pages across all namespaces can skip rows, so each is asked by itself.
  InventoryReader in_namespace(const std::string& name) const { return {api_.in_namespace(name), unread_}; }
  const Api& api() const { return api_; }

  template <class T>
  std::optional<T> keep(const Target& target, Result<T> result) const {
    if (result) return *std::move(result);
    const std::string& message = result.error().message;
    unread_.push_back(
        fmt::format("{}: {}", api_.request("GET", target).target, message.substr(0, message.find('\n'))));
    return std::nullopt;
  }

  template <class T>
  std::optional<T> one(const Target& target) const {
    return keep(target, decode<T>(api_.get(target)));
  }

  template <class T = ListedRow>
  std::vector<T> list(const Target& target, Paging paging = Paging::by_pages) const {
    return keep(target, read_whole_list<T>(api_, target, paging)).value_or(std::vector<T>());
  }

  // For a route that older releases of Nomad lack.
  template <class T = ListedRow>
  std::vector<T> list_if_offered(const Target& target) const {
    Result<std::vector<T>> rows = read_whole_list<T>(api_, target);
    if (!rows && rows.error().kind == ErrorKind::not_found) return {};
    return keep(target, std::move(rows)).value_or(std::vector<T>());
  }

  template <class Parse>
  auto parsed(const Target& target, Parse parse) const {
    const Result<Reply> reply = api_.get(target);
    return keep(target, reply ? parse(reply->body) : reply.error());
  }

 private:
  Api api_;
  std::vector<std::string>& unread_;
};

Result<bool> has_acls(const Api& api) {
  const Result<Reply> policies = api.get(Target("/v1/acl/policies"));
  if (policies || policies.error().kind == ErrorKind::forbidden) return true;
  if (policies.error().message.find("ACL support disabled") != std::string::npos) return false;
  return policies.error();
}

// Lists leave out in silence whatever a token may not see.
void note_narrow_token(const Api& api, std::vector<std::string>& unread) {
  if (const Result<bool> guarded = has_acls(api); guarded && !*guarded) return;
  const Result<ListedRow> token = decode<ListedRow>(api.get(Target("/v1/acl/token/self")));
  if (!token || token->type != "management") unread.emplace_back("all that only a management token can see");
}

void read_acls(const InventoryReader& reader, importer::Settings& settings) {
  for (const ListedRow& row : reader.list(Target("/v1/acl/policies"))) {
    if (auto policy = reader.one<AclPolicy>(Target("/v1/acl/policy") / row.name))
      settings.policies.push_back(*std::move(policy));
  }
  settings.roles = reader.list_if_offered<AclRole>(Target("/v1/acl/roles"));
  settings.tokens = reader.list(Target("/v1/acl/tokens"), Paging::at_once).size();
  // Berth answers this with a refusal.
  const auto methods = read_whole_list<ListedRow>(reader.api(), Target("/v1/acl/auth-methods"));
  settings.auth_methods = methods ? methods->size() : 0;
}

// Nomad turns a job's scaling policies off when it stops the job.
void restore_scaling(const InventoryReader& reader, Job& job) {
  if (std::ranges::none_of(job.task_groups, [](const TaskGroup& group) { return group.scaling.has_value(); }))
    return;
  const auto shown = reader.one<ShownJobs>(Target("/v1/job") / *job.id / "versions").value_or(ShownJobs());
  const auto last_run = std::ranges::find_if_not(shown.versions, is_stopped);
  for (TaskGroup& group : job.task_groups) {
    const TaskGroup* before =
        last_run == shown.versions.end() ? nullptr : find_group(*last_run, group.name.value_or(""));
    if (group.scaling && before != nullptr && before->scaling)
      group.scaling->enabled = before->scaling->enabled;
  }
}

// The source is a convenience, so one that cannot be had is no fault. Stopping a job may make a version
// without.
std::optional<JobSubmission> read_submission(const Api& api, const Job& job) {
  const uint64_t version = job.version.value_or(0);
  for (const uint64_t number : {version, is_stopped(job) && version > 0 ? version - 1 : version}) {
    auto found = decode<JobSubmission>(
        api.get((Target("/v1/job") / *job.id / "submission").with("version", std::to_string(number))));
    if (found && !found->source.empty()) return *std::move(found);
    if (!is_stopped(job)) break;
  }
  return std::nullopt;
}

void read_jobs(const InventoryReader& reader, Side side, importer::Workloads& workloads) {
  for (const ListedRow& row : reader.list(Target("/v1/jobs"))) {
    if (!row.parent_id.empty() && row.status == "dead") continue;
    std::optional<importer::StoredJob> stored =
        reader.parsed(Target("/v1/job") / row.id, importer::read_stored_job);
    if (!stored) continue;
    if (side == Side::nomad && !is_child(stored->job)) {
      if (is_stopped(stored->job)) restore_scaling(reader, stored->job);
      stored->submission = read_submission(reader.api(), stored->job);
    }
    workloads.jobs.push_back(*std::move(stored));
  }
}

void read_stragglers(const InventoryReader& reader, importer::Workloads& workloads) {
  // A job that is not stopped stands for the allocations of its present version, unless they are cut off.
  // Versions begin anew after a purge, so what is older than the job is not of it.
  std::map<std::pair<std::string, uint64_t>, uint64_t> live_since;
  for (const importer::StoredJob& stored : workloads.jobs) {
    const Job& job = stored.job;
    if (job.namespace_ == reader.api().current_namespace() && !is_stopped(job) && job.status != "dead")
      live_since[{*job.id, job.version.value_or(0)}] = job.create_index.value_or(0);
  }
  // Some releases of Nomad order these pages as text and by number at once, and so skip rows.
  for (const ListedRow& row :
       reader.list(Target("/v1/allocations").with("task_states", "false"), Paging::at_once)) {
    if (row.client_status == "complete" || row.client_status == "failed") continue;
    const auto live = live_since.find({row.job_id, row.job_version});
    if (live != live_since.end() && row.create_index >= live->second &&
        !importer::is_cut_off(row.client_status))
      continue;
    std::optional<ShownJobs> shown = reader.one<ShownJobs>(Target("/v1/allocation") / row.id);
    if (!shown || !shown->job) continue;
    workloads.stragglers.push_back(
        {row.id, row.node_name, row.client_status, row.task_group, share(*std::move(shown->job))});
  }
}

Result<importer::StoredCsiVolume> parse_stored_volume(std::string_view json) {
  Result<CsiVolume> volume = from_json<CsiVolume>(json);
  const Result<ShownVolumeUse> use = from_json<ShownVolumeUse>(json);
  if (!volume || !use) return volume ? use.error() : volume.error();
  importer::StoredCsiVolume stored{*std::move(volume), use->provider, use->access_mode,
                                   use->controller_required};
  for (const auto& [alloc, unused] : use->read_allocs) {
    stored.readers.insert(alloc);
  }
  for (const auto& [alloc, unused] : use->write_allocs) {
    stored.writers.insert(alloc);
  }
  for (const ListedRow& attachment : use->attachments) {
    stored.attached_to.insert(attachment.external_node_id);
  }
  return stored;
}

void read_volumes(const InventoryReader& reader, const StringMap& node_names,
                  importer::Workloads& workloads) {
  for (const ListedRow& row : reader.list(Target("/v1/volumes").with("type", "csi"))) {
    if (auto stored = reader.parsed(Target("/v1/volume/csi") / row.id, parse_stored_volume))
      workloads.csi_volumes.push_back(*std::move(stored));
  }
  for (const ListedRow& row : reader.list(Target("/v1/volumes").with("type", "host"), Paging::at_once)) {
    const std::optional<HostVolume> volume = reader.one<HostVolume>(Target("/v1/volume/host") / row.id);
    if (!volume) continue;
    const auto node = node_names.find(volume->node_id);
    workloads.host_volumes.push_back({*volume, node != node_names.end() ? node->second : volume->node_id});
  }
}

Status read_attachments(const Api& api, const std::string& plugin_id, importer::PluginState& state) {
  const auto instances = decode<CsiPluginInstances>(api.get(Target("/v1/plugin/csi") / plugin_id));
  if (!instances) return instances.error();
  const auto can_say = [](const auto& entry) {
    const CsiControllerInfo abilities = entry.second.controller_info.value_or(CsiControllerInfo());
    return abilities.supports_list_volumes && abilities.supports_list_volumes_attached_nodes;
  };
  if (std::ranges::none_of(instances->controllers, can_say)) {
    // A controller that is not running may well have been able to.
    return state.is_ready ? Status() : failure("it is not healthy");
  }
  const auto listed =
      decode<ExternalVolumesMessage>(api.get(Target("/v1/volumes/external").with("plugin_id", plugin_id)));
  if (!listed) return listed.error();
  if (!listed->warnings.empty()) return failure("{}", listed->warnings);
  for (const ExternalVolume& disk : listed->volumes) {
    state.attachments[disk.external_id.text] = disk.published_external_node_ids;
  }
  return {};
}

}  // namespace

Result<importer::Settings> read_settings(const Api& api) {
  importer::Settings settings;
  auto namespaces = read_whole_list<Namespace>(api, Target("/v1/namespaces"));
  if (!namespaces) return namespaces.error();
  settings.namespaces = *std::move(namespaces);

  const InventoryReader reader(api, settings.unread);
  for (const ListedPool& pool : reader.list_if_offered<ListedPool>(Target("/v1/node/pools"))) {
    settings.node_pools.push_back({pool.name, pool.description, pool.meta, "", pool.scheduler_configuration});
  }
  settings.has_acls = reader.keep(Target("/v1/acl/policies"), has_acls(api)).value_or(true);
  if (settings.has_acls) read_acls(reader, settings);
  for (const Namespace& space : settings.namespaces) {
    const InventoryReader within = reader.in_namespace(space.name);
    for (const ListedRow& row : within.list_if_offered(Target("/v1/vars"))) {
      if (auto variable = within.parsed(variable_target(row.path), parse_variable))
        settings.variables.push_back(*std::move(variable));
    }
  }
  if (const auto shown = reader.one<ShownScheduler>(Target("/v1/operator/scheduler/configuration")))
    settings.scheduler = shown->scheduler_config;
  settings.regions = reader.one<StringList>(Target("/v1/regions")).value_or(StringList());
  return settings;
}

Result<importer::Workloads> read_workloads(const Api& api, Side side) {
  const auto namespaces = read_whole_list<Namespace>(api, Target("/v1/namespaces"));
  if (!namespaces) return namespaces.error();
  importer::Workloads workloads;
  note_narrow_token(api, workloads.unread);
  const InventoryReader reader(api, workloads.unread);
  StringMap node_names;
  for (const ListedRow& node : reader.list(Target("/v1/nodes"))) {
    node_names[node.id] = node.name;
    if (node.status == "ready") workloads.node_ids.emplace(node.name, node.id);
  }
  // A job makes an allocation, which makes a claim. Read in that order, nothing slips through between lists.
  for (const Namespace& space : *namespaces) {
    const InventoryReader within = reader.in_namespace(space.name);
    read_jobs(within, side, workloads);
    if (side == Side::nomad) read_stragglers(within, workloads);
    read_volumes(within, node_names, workloads);
  }
  if (side == Side::nomad) return workloads;

  const Result<Map<bool>> health = read_plugin_health(api);
  if (!health) return health.error();
  for (const auto& [id, is_ready] : *health) {
    importer::PluginState& state = workloads.plugins[id] = {.is_ready = is_ready};
    if (const Status read = read_attachments(api, id, state); !read)
      state.listing_fault = read.error().message;
  }
  return workloads;
}

Result<Map<bool>> read_plugin_health(const Api& api) {
  const auto plugins = read_whole_list<CsiPluginStub>(api, Target("/v1/plugins").with("type", "csi"));
  if (!plugins) return plugins.error();
  Map<bool> health;
  for (const CsiPluginStub& plugin : *plugins) {
    health[plugin.id] =
        plugin.nodes_healthy > 0 && (!plugin.controller_required || plugin.controllers_healthy > 0);
  }
  return health;
}

}  // namespace berth::cli
