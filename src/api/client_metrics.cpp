#include "api/client_metrics.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "api/recent_samples.hpp"
#include "api/statistics_routes.hpp"
#include "client/plugin_host.hpp"
#include "host/host_statistics.hpp"

namespace berth::api {
namespace {

// A run that ends meanwhile never answers.
constexpr Duration scrape_patience = 3s;
constexpr int64_t bytes_in_megabyte = int64_t{1} << 20;

// The allocation's ID and the task's name.
using TaskKey = std::pair<std::string, std::string>;

struct Readings {
  Instant taken;
  std::string cpu_times;
  std::map<TaskKey, UsageSample> runs;
};

// All that the worker thread needs.
struct NodeView {
  ClientMetricsOptions options;
  Node node;
  bool is_connected = false;
  std::vector<Ref<Allocation>> allocations;
  std::map<std::string, client::CallTallies> plugin_calls;
  client::LeaseTally lease;
  Timestamp now;
  Ref<Readings> earlier;
  Readings later;

  double core_mhz() const {
    const NodeCpu& cpu = node.node_resources.cpu;
    return static_cast<double>(cpu.cpu_shares) / std::max(cpu.total_cpu_cores, 1);
  }
};

void write_shares(const MetricWriter& out, const NodeView& view) {
  std::map<std::string, int> allocations = {{"pending", 0}, {"running", 0}, {"terminal", 0}};
  std::map<std::string, int> tasks = {{"pending", 0}, {"running", 0}, {"dead", 0}};
  int64_t cpu = 0;
  int64_t memory = 0;
  int64_t disk = 0;
  for (const Ref<Allocation>& alloc : view.allocations) {
    const bool runs = alloc->client_status == ClientStatus::running;
    ++allocations[has_ended(*alloc) ? "terminal" : runs ? "running" : "pending"];
    for (const auto& [name, task] : *alloc->task_states) {
      ++tasks[to_string(task.state)];
    }
    if (has_ended(*alloc) || !alloc->allocated_resources) continue;
    cpu += alloc->allocated_resources->peak_cpu_shares;
    memory += alloc->allocated_resources->peak_memory_mb;
    disk += alloc->allocated_resources->shared.disk_mb;
  }
  for (const auto& [status, count] : allocations) {
    out.under("allocations").gauge(status, count);
  }
  for (const auto& [state, count] : tasks) {
    out.under("tasks").gauge(state, count);
  }
  const auto write = [&](std::string_view resource, int64_t given, int64_t offered) {
    out.under("allocated").gauge(resource, given);
    out.under("unallocated").gauge(resource, offered - given);
  };
  const NodeResources& total = view.node.node_resources;
  const ReservedResources& reserved = view.node.reserved_resources;
  write("cpu", cpu, total.cpu.cpu_shares - reserved.cpu.cpu_shares);
  write("memory", memory, total.memory.memory_mb - reserved.memory.memory_mb);
  write("disk", disk, total.disk.disk_mb - reserved.disk.disk_mb);
}

void write_host(const MetricWriter& out, const HostStats& stats) {
  out.gauge("uptime", stats.uptime);
  for_each_field<HostMemoryStats>(
      [&](auto field) { out.under("host.memory").gauge(field.name, stats.memory.*field.pointer); });
  for (const HostCpuStats& core : stats.cpu) {
    const MetricWriter of_core = out.under("host.cpu").with({{"cpu", core.cpu}});
    of_core.gauge("user", core.user);
    of_core.gauge("system", core.system);
    of_core.gauge("idle", core.idle);
    of_core.gauge("total", core.total);
    of_core.gauge("total_percent", core.total_percent);
    of_core.gauge("total_ticks", core.total_ticks);
  }
  // A device may be mounted twice, and a series may appear only once.
  std::map<std::string, const DiskStats*> disks;
  for (const DiskStats& disk : stats.disk_stats) {
    disks.emplace(disk.device, &disk);
  }
  for (const auto& [device, disk] : disks) {
    const MetricWriter of_disk = out.under("host.disk").with({{"disk", device}});
    of_disk.gauge("size", disk->size);
    of_disk.gauge("used", disk->used);
    of_disk.gauge("available", disk->available);
    of_disk.gauge("used_percent", disk->used_percent);
    of_disk.gauge("inodes_percent", disk->inodes_used_percent);
  }
}

void write_run(const MetricWriter& out, const UsageSample& earlier, const UsageSample& later,
               double core_mhz) {
  const drivers::Usage& usage = later.usage;
  const auto measured = [&](std::string_view name, const std::optional<int64_t>& value) {
    if (value) out.gauge(name, *value);
  };
  measured("memory.usage", usage.memory);
  measured("memory.max_usage", usage.peak_memory);
  measured("memory.rss", usage.rss);
  measured("memory.cache", usage.cache);
  measured("memory.swap", usage.swap);
  measured("memory.mapped_file", usage.mapped_files);
  measured("memory.kernel_usage", usage.kernel_memory);
  measured("cpu.throttled_periods", usage.throttled_periods);
  if (usage.throttled_time) out.gauge("cpu.throttled_time", usage.throttled_time->count());
  if (!usage.user_time) return;
  const CpuStats cpu = usage_between(earlier, later, core_mhz).cpu_stats;
  out.gauge("cpu.user", cpu.user_mode);
  out.gauge("cpu.system", cpu.system_mode);
  out.gauge("cpu.total_percent", cpu.percent);
  out.gauge("cpu.total_ticks", cpu.total_ticks);
  out.counter("cpu.total_ticks_count",
              seconds_in(*usage.user_time + usage.system_time.value_or(0s)) * core_mhz);
}

// The last scrape's sample if that was of this run, and otherwise the run's start.
UsageSample earlier_use(const NodeView& view, const TaskKey& key, const TaskState& state) {
  const Instant started = view.later.taken - (view.now - state.started_at.value_or(view.now));
  const auto earlier = view.earlier->runs.find(key);
  if (earlier != view.earlier->runs.end() && earlier->second.taken >= started) return earlier->second;
  return {{.user_time = 0s, .system_time = 0s}, started};
}

void write_task(const MetricWriter& out, const NodeView& view, const Allocation& alloc,
                const std::string& name, const TaskState& state) {
  out.counter("restart", state.restarts);
  const bool is_dead = state.state == TaskPhase::dead;
  out.counter("running", state.started_at ? 1 : 0);
  out.counter("complete", is_dead && !state.failed ? 1 : 0);
  out.counter("failed", is_dead && state.failed ? 1 : 0);

  const TaskKey key{alloc.id, name};
  const auto sample = view.later.runs.find(key);
  if (sample == view.later.runs.end()) return;
  write_run(out, earlier_use(view, key, state), sample->second, view.core_mhz());
  if (!alloc.allocated_resources || !alloc.allocated_resources->tasks.contains(name)) return;
  const AllocatedTask& given = alloc.allocated_resources->tasks.at(name);
  out.gauge("cpu.allocated", given.cpu.cpu_shares);
  out.gauge("memory.allocated", given.memory.memory_mb * bytes_in_megabyte);
  if (given.memory.memory_max_mb > 0) {
    out.gauge("memory.max_allocated", given.memory.memory_max_mb * bytes_in_megabyte);
  }
}

void write_plugin_calls(const MetricWriter& out, const client::CallTallies& tallies) {
  for (const auto& [method, tally] : tallies) {
    const MetricWriter of_method = out.with({{"method", method}});
    of_method.counter("calls_total", tally.calls);
    of_method.counter("call_seconds_total", seconds_in(tally.time));
    for (const auto& [code, count] : tally.errors) {
      of_method.with({{"code", code}}).counter("call_errors_total", count);
    }
  }
}

void write_node_view(const MetricWriter& out, const NodeView& view) {
  const Node& node = view.node;
  const MetricWriter of_node = out.under("nomad.client")
                                   .with({{"node_id", node.id},
                                          {"datacenter", node.datacenter},
                                          {"node_class", node.node_class.empty() ? "none" : node.node_class},
                                          {"node_pool", node.node_pool},
                                          {"node_status", view.is_connected ? "ready" : "disconnected"}});
  write_shares(of_node, view);
  if (view.options.of_host) {
    write_host(of_node, host::measure_host(view.earlier->cpu_times, view.core_mhz(), view.options.alloc_dir));
  }
  const MetricWriter own = out.under("berth").with({{"node_id", node.id}});
  own.gauge("client.connected", view.is_connected ? 1 : 0);
  if (view.lease.time_left) own.gauge("failover.lease_seconds", seconds_in(*view.lease.time_left));
  own.counter("failover.self_stops_total", view.lease.self_stops);
  own.counter("failover.freezes_total", view.lease.freezes);
  own.counter("failover.vouched_renewals_total", view.lease.vouched_renewals);
  for (const auto& [plugin, tallies] : view.plugin_calls) {
    write_plugin_calls(own.under("csi").with({{"plugin_id", plugin}}), tallies);
  }
  if (!view.options.of_allocations) return;
  for (const Ref<Allocation>& alloc : view.allocations) {
    const MetricWriter of_alloc = out.under("nomad.client.allocs")
                                      .with(job_labels(alloc->job_id, alloc->job->parent_id.value_or("")))
                                      .with({{"namespace", alloc->namespace_},
                                             {"task_group", alloc->task_group},
                                             {"alloc_id", alloc->id}});
    for (const auto& [name, state] : *alloc->task_states) {
      write_task(of_alloc.with({{"task", name}}), view, *alloc, name, state);
    }
  }
}

// One scrape, while it waits for the drivers. Its timer owns it.
struct NodeScrape {
  NodeView view;
  std::shared_ptr<Ref<Readings>> kept;
  std::function<void(Result<MetricsJob>)> done;
  int awaited = 1;  // The runs, and the asking itself.
  Subscription timer;

  void count_answer() {
    if (--awaited == 0) finish();
  }

  void finish() {
    if (!done) return;
    if (view.later.taken - (*kept)->taken >= sample_gap) *kept = share(view.later);
    std::exchange(done, nullptr)(
        [seen = share(std::move(view))](const MetricWriter& out) { write_node_view(out, *seen); });
    timer = {};
  }
};

void measure_runs(const client::Client& client, Executor& executor,
                  const std::shared_ptr<NodeScrape>& scrape) {
  for (const Ref<Allocation>& alloc : scrape->view.allocations) {
    for (const auto& task : *alloc->task_states) {
      const Result<drivers::Run*> run = client.run_of(alloc->id, task.first);
      if (!run) continue;
      ++scrape->awaited;
      (*run)->measure([&executor, weak = std::weak_ptr(scrape),
                       key = TaskKey(alloc->id, task.first)](const Result<drivers::Usage>& usage) {
        const auto waiting = weak.lock();
        if (!waiting || !waiting->done) return;
        if (usage) waiting->view.later.runs[key] = {*usage, executor.now()};
        waiting->count_answer();
      });
    }
  }
}

}  // namespace

MetricsSource client_metrics(client::Client& client, Executor& executor, ClientMetricsOptions options) {
  const auto read_now = [&executor, of_host = options.of_host] {
    return Readings{executor.now(), of_host ? host::read_cpu_times() : ""};
  };
  return [&client, &executor, options = std::move(options), read_now,
          kept = std::make_shared<Ref<Readings>>(share(read_now()))](
             std::function<void(Result<MetricsJob>)> done) {
    NodeView view{.options = options,
                  .node = client.node(),
                  .is_connected = !client.connected_server().empty(),
                  .allocations = client.allocations(),
                  .plugin_calls = client.plugins().tallies(),
                  .lease = client.lease_tally(),
                  .now = executor.wall_time(),
                  .earlier = *kept,
                  .later = read_now()};
    const auto scrape = std::make_shared<NodeScrape>(NodeScrape{std::move(view), kept, std::move(done)});
    scrape->timer = executor.after(scrape_patience, [scrape] { scrape->finish(); });
    if (options.of_allocations) measure_runs(client, executor, scrape);
    scrape->count_answer();
  };
}

}  // namespace berth::api
