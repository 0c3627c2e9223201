#include "api/server_metrics.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "api/member_views.hpp"

namespace berth::api {
namespace {

template <class T>
using Refs = std::vector<Ref<T>>;

template <class T>
Refs<T> rows_in(const store::State& state) {
  return state.table<T>().with_prefix("");
}

// A gauge for each value of the enum, so that a series does not vanish when its count falls to 0.
template <class Enum, class T>
void count_by(const MetricWriter& out, std::string_view name, const char* label, const Refs<T>& objects,
              Enum T::* field) {
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto option) {
    const auto has_it = [&](const Ref<T>& object) { return (*object).*field == option.value; };
    out.with({{label, option.name}}).gauge(name, std::ranges::count_if(objects, has_it));
  });
}

struct SummedJob {
  Ref<Job> job;
  Ref<JobSummary> summary;  // May be null.
};

void write_jobs(const MetricWriter& out, const std::vector<SummedJob>& jobs, bool with_dispatched) {
  std::map<std::string, int> by_status = {{"pending", 0}, {"running", 0}, {"dead", 0}};
  for (const auto& [job, summary] : jobs) {
    ++by_status[job->status.value_or("pending")];
    if (!summary || (job->dispatched && !with_dispatched)) continue;
    const MetricWriter of_job =
        out.under("job_summary").with(job_labels(summary->job_id, job->parent_id.value_or("")));
    for (const auto& [name, group] : summary->summary) {
      const MetricWriter of_group = of_job.with({{"namespace", summary->namespace_}, {"task_group", name}});
      const GroupSummary& counts = group;
      for_each_field<GroupSummary>([&](auto field) { of_group.gauge(field.name, counts.*field.pointer); });
    }
  }
  for (const auto& [status, count] : by_status) {
    out.under("job_status").gauge(status, count);
  }
}

void write_evaluations(const MetricWriter& out, const Refs<Evaluation>& open, Timestamp now) {
  std::map<std::string, int> ready = {{"service", 0}, {"batch", 0}, {"system", 0}, {"sysbatch", 0}};
  int waiting = 0;
  int blocked = 0;
  for (const Ref<Evaluation>& eval : open) {
    ++(eval->status == EvalStatus::blocked    ? blocked
       : eval->wait_until.value_or(now) > now ? waiting
                                              : ready[eval->type]);
  }
  for (const auto& [type, count] : ready) {
    out.gauge("broker." + type + "_ready", count);
  }
  out.gauge("broker.total_ready", std::ssize(open) - waiting - blocked);
  out.gauge("broker.total_waiting", waiting);
  // An evaluation runs in one step, so none is ever seen half done, or waiting for another of its job.
  out.gauge("broker.total_unacked", 0);
  out.gauge("broker.total_pending", 0);
  out.gauge("blocked_evals.total_blocked", blocked);
}

void write_nodes(const MetricWriter& out, const Refs<Node>& nodes) {
  const auto is_expected = [](const Ref<Node>& node) {
    return node->status == NodeStatus::ready || node->status == NodeStatus::initializing;
  };
  out.gauge("nomad.nomad.heartbeat.active", std::ranges::count_if(nodes, is_expected));
  count_by(out, "berth.nodes", "status", nodes, &Node::status);
}

// What the state holds of one plugin.
struct PluginFacts {
  int volumes = 0;
  int healthy_controllers = 0;
  int healthy_nodes = 0;
  Refs<CsiClaim> claims;
  Refs<CsiAttachment> attachments;
};

bool is_unmounted_yet(const CsiClaim& claim) {
  return claim.step == ClaimStep::waiting || claim.step == ClaimStep::admitted ||
         (claim.step == ClaimStep::granted && claim.mount.step < MountStep::published);
}

void write_plugin(const MetricWriter& out, const PluginFacts& plugin, Timestamp now) {
  out.gauge("volumes", plugin.volumes);
  out.gauge("plugin.controllers_healthy", plugin.healthy_controllers);
  out.gauge("plugin.nodes_healthy", plugin.healthy_nodes);
  count_by(out, "claims", "step", plugin.claims, &CsiClaim::step);
  count_by(out, "attachments", "step", plugin.attachments, &CsiAttachment::step);

  int waits = 0;
  Duration longest{};
  for (const Ref<CsiClaim>& claim : plugin.claims) {
    if (!is_unmounted_yet(*claim)) continue;
    ++waits;
    longest = std::max(longest, now - claim->create_time);
  }
  out.gauge("waits", waits);
  out.gauge("longest_wait_seconds", seconds_in(longest));
  const auto fails_to_mount = [](const Ref<CsiClaim>& claim) { return claim->mount.setback.failures > 0; };
  const auto fails_to_attach = [](const Ref<CsiAttachment>& each) { return each->setback.failures > 0; };
  out.gauge("mounts_failing", std::ranges::count_if(plugin.claims, fails_to_mount));
  out.gauge("attachments_failing", std::ranges::count_if(plugin.attachments, fails_to_attach));
}

struct StateView {
  std::vector<SummedJob> jobs;
  Refs<Evaluation> open_evaluations;
  Refs<Node> nodes;
  Refs<CsiVolume> volumes;
  Refs<CsiClaim> claims;
  Refs<CsiAttachment> attachments;
  Refs<HostVolume> host_volumes;
  Refs<NodeLease> leases;
};

std::map<std::string, PluginFacts> by_plugin(const StateView& view) {
  std::map<std::string, PluginFacts> plugins;
  for (const Ref<Node>& node : view.nodes) {
    const bool is_ready = node->status == NodeStatus::ready;
    for (const auto& [id, info] : node->csi_controller_plugins) {
      plugins[id].healthy_controllers += is_ready && info.healthy ? 1 : 0;
    }
    for (const auto& [id, info] : node->csi_node_plugins) {
      plugins[id].healthy_nodes += is_ready && info.healthy ? 1 : 0;
    }
  }
  for (const Ref<CsiVolume>& volume : view.volumes) {
    ++plugins[volume->plugin_id].volumes;
  }
  for (const Ref<CsiClaim>& claim : view.claims) {
    plugins[claim->plugin_id].claims.push_back(claim);
  }
  for (const Ref<CsiAttachment>& attachment : view.attachments) {
    plugins[attachment->plugin_id].attachments.push_back(attachment);
  }
  return plugins;
}

StateView view_of_state(const store::State& state) {
  StateView view{.nodes = rows_in<Node>(state),
                 .volumes = rows_in<CsiVolume>(state),
                 .claims = rows_in<CsiClaim>(state),
                 .attachments = rows_in<CsiAttachment>(state),
                 .host_volumes = rows_in<HostVolume>(state),
                 .leases = rows_in<NodeLease>(state)};
  for (const auto& [key, job] : state.table<Job>().rows()) {
    view.jobs.push_back({job, state.find<JobSummary>(key)});
    const auto& open = state.open_evaluations_by_job().of(key);
    view.open_evaluations.insert(view.open_evaluations.end(), open.begin(), open.end());
  }
  return view;
}

}  // namespace

MetricsJob state_metrics(const store::State& state, Timestamp now, bool with_dispatched_jobs) {
  return [view = share(view_of_state(state)), now, with_dispatched_jobs](const MetricWriter& out) {
    write_jobs(out.under("nomad.nomad"), view->jobs, with_dispatched_jobs);
    write_evaluations(out.under("nomad.nomad"), view->open_evaluations, now);
    write_nodes(out, view->nodes);
    for (const auto& [id, plugin] : by_plugin(*view)) {
      write_plugin(out.under("berth.csi").with({{"plugin_id", id}}), plugin, now);
    }
    for (const Ref<NodeLease>& lease : view->leases) {
      for (const auto& [means, count] : lease->fences) {
        out.with({{"node_id", lease->node_id}, {"by", means}}).counter("berth.failover.fences_total", count);
      }
    }
    count_by(out, "berth.host_volumes", "state", view->host_volumes, &HostVolume::state);
  };
}

MetricsSource peer_metrics(const server::Context& context, const peers::Directory& directory) {
  return [&context, &directory](const std::function<void(Result<MetricsJob>)>& done) {
    done([servers = directory.list(), index = context.store.index()](const MetricWriter& out) {
      const ClusterHealth health = health_of(servers);
      out.gauge("berth.server.leads", servers.front().leads ? 1 : 0);
      out.gauge("berth.server.has_leader", health.leader.empty() ? 0 : 1);
      out.gauge("berth.state.index", index);
      out.gauge("nomad.nomad.autopilot.healthy", health.healthy ? 1 : 0);
      out.gauge("nomad.nomad.autopilot.failure_tolerance", health.failure_tolerance);
      using enum peers::Presence;
      for (const peers::Presence presence : {alive, failed, left}) {
        out.with({{"status", to_string(presence)}})
            .gauge("berth.servers", std::ranges::count(servers, presence, &peers::Listing::presence));
      }
    });
  };
}

MetricsSource server_metrics(const server::Context& context, bool with_dispatched_jobs) {
  return [&context, with_dispatched_jobs](std::function<void(Result<MetricsJob>)> done) {
    const MetricsJob nothing = [](const MetricWriter&) {};
    if (context.store.is_following()) return done(nothing);
    MetricsJob job = state_metrics(context.state(), context.executor.wall_time(), with_dispatched_jobs);
    context.store.when_durable(
        [&context, nothing, job = std::move(job), done = std::move(done)](const Status& durable) {
          if (durable) return done(job);
          context.store.is_following() ? done(nothing) : done(durable.error());
        });
  };
}

}  // namespace berth::api
