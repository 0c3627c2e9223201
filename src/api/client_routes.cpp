#include "api/client_routes.hpp"

#include <algorithm>
#include <iterator>

#include "api/file_routes.hpp"
#include "api/node_meta_routes.hpp"
#include "model/requests.hpp"

namespace berth::api {
namespace {

void acknowledge(const Call& call, const Status& status, const char* json) {
  status ? call.reply_json(json) : call.fail(status.error());
}

void signal(client::Client& client, const Call& call) {
  const Result<AllocSignalRequest> request = call.body<AllocSignalRequest>();
  if (!request) return call.fail(request.error());
  acknowledge(call, client.signal(call.id(), request->task, request->signal), "{}");
}

void restart(client::Client& client, const Call& call) {
  const Result<AllocRestartRequest> request = call.body<AllocRestartRequest>();
  if (!request) return call.fail(request.error());
  const Result<bool> no_shutdown_delay = call.flag("no_shutdown_delay");
  if (!no_shutdown_delay) return call.fail(no_shutdown_delay.error());
  const Status begun = client.restart(call.id(), request->task_name, request->all_tasks);
  if (!begun) return call.fail(begun.error());
  // Nomad's `job restart` paces its batches by this answer alone.
  client.await_restart(call.id(), *no_shutdown_delay, [call] { call.reply_json("{}"); });
}

void checks(client::Client& client, const Call& call) {
  const Result<CheckResults> results = client.check_results(call.id());
  results ? call.reply_json(to_json(*results)) : call.fail(results.error());
}

void collect(client::Client& client, const Call& call) {
  client.collect(call.id(), [call](const Status& status) { acknowledge(call, status, "null"); });
}

void collect_all(client::Client& client, const Call& call) {
  client.collect_all([call](const Status& status) { acknowledge(call, status, "null"); });
}

AllocFiles::Task files_of(const Task& task, const Allocation& allocation) {
  AllocFiles::Task files{.name = task.name};
  files.logs_disabled = task.log_config && task.log_config->disabled.value_or(false);
  if (!allocation.task_states) return files;
  if (const auto state = allocation.task_states->find(task.name); state != allocation.task_states->end()) {
    files.started = state->second.started_at.has_value();
    files.finished = state->second.state == TaskPhase::dead;
  }
  return files;
}

Result<AllocFiles> locate(const client::Client& client, const std::string& alloc_id) {
  const std::optional<client::LocalAllocation> local = client.find(alloc_id);
  if (!local) return not_found("allocation {} is not on this node, or has been collected", quote(alloc_id));
  AllocFiles files{.directory = local->directory};
  for (const Task& task : group_of(*local->allocation).tasks) {
    files.tasks.push_back(files_of(task, *local->allocation));
  }
  return files;
}

bool is_for(const client::Client& client, const Call& call) {
  if (!call.id().empty()) return client.find(call.id()).has_value();
  const std::string node_id = node_id_of(call);
  return node_id.empty() || node_id == client.node().id;
}

}  // namespace

Routes client_routes(client::Client& client, Executor& executor) {
  Routes routes = file_routes(executor, [&client](const std::string& id) { return locate(client, id); });
  const auto add = [&](Verb verb, std::string_view pattern, std::string_view capability, auto* handle) {
    routes.push_back(
        {verb, pattern, capability, [&client, handle](const Call& call) { handle(client, call); }});
  };
  add(Verb::put, "/v1/client/allocation/{id}/signal", "alloc-lifecycle", signal);
  add(Verb::put, "/v1/client/allocation/{id}/restart", "alloc-lifecycle", restart);
  add(Verb::get, "/v1/client/allocation/{id}/checks", "read-job", checks);
  add(Verb::get, "/v1/allocation/{id}/checks", "read-job", checks);
  // Nomad's own tools collect with GET.
  for (const Verb verb : {Verb::get, Verb::put}) {
    add(verb, "/v1/client/allocation/{id}/gc", "gc-allocation", collect);
    add(verb, "/v1/client/gc", "node:write", collect_all);
  }
  std::ranges::move(node_meta_routes(client), std::back_inserter(routes));
  return routes;
}

Routes passing_on(Routes routes, const client::Client& client) {
  for (Route& route : routes) {
    route.takes = [&client](const Call& call) { return is_for(client, call); };
  }
  return routes;
}

}  // namespace berth::api
