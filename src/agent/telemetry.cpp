#include "agent/telemetry.hpp"

#include <filesystem>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "agent/agent_tls.hpp"
#include "agent/heap.hpp"
#include "api/client_metrics.hpp"
#include "api/server_metrics.hpp"
#include "base/version.hpp"
#include "host/machine.hpp"

namespace berth::agent {
namespace {

int64_t entries_in(const char* directory) {
  int64_t count = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    ++count;
  }
  return count;
}

void write_process(const api::MetricWriter& out) {
  const HeapUse heap = heap_use();
  out.gauge("nomad.runtime.alloc_bytes", heap.in_use);
  out.gauge("nomad.runtime.sys_bytes", heap.taken);

  timespec spent{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
  out.counter("process.cpu_seconds_total",
              api::seconds_in(std::chrono::seconds(spent.tv_sec) + Duration(spent.tv_nsec)));
  int64_t pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  out.gauge("process.resident_memory_bytes", resident_pages * ::sysconf(_SC_PAGESIZE));
  out.gauge("process.threads", entries_in("/proc/self/task"));
  out.gauge("process.open_fds", entries_in("/proc/self/fd"));
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) out.gauge("process.max_fds", limit.rlim_cur);
}

api::MetricsSource agent_metrics(const Surroundings& around) {
  return [&around, started = around.loop.wall_time()](const auto& done) {
    done(
        [started, now = around.loop.wall_time(), expiry = around.tls.expiry()](const api::MetricWriter& out) {
          write_process(out);
          out.gauge("process.start_time_seconds", api::seconds_in(started.time_since_epoch()));
          out.with({{"version", std::string(berth_version())}}).gauge("berth.build_info", 1);
          if (expiry) out.gauge("berth.tls.certificate_seconds_left", api::seconds_in(*expiry - now));
        });
  };
}

}  // namespace

api::Routes telemetry_routes(const Surroundings& around, ServerRole* server, client::Client* client,
                             api::MetricsSource snapshots) {
  const config::AgentConfig& config = around.plan.config();
  const config::Telemetry& block = config.telemetry;
  api::MetricsSetup setup{
      .sources = {agent_metrics(around), std::move(snapshots)},
      .filter = {block.prefix_filter.value_or(config::Strings()), block.filter_default.value_or(true)},
      .offers_prometheus = block.prometheus_metrics};
  if (!block.disable_hostname) {
    setup.labels.emplace_back("host", block.use_node_name ? config.name : host::host_name());
  }
  if (server != nullptr) {
    const server::Context& context = server->server().context();
    setup.sources.push_back(api::peer_metrics(context, server->council()));
    setup.sources.push_back(api::server_metrics(context, !block.disable_dispatched_job_summary_metrics));
  }
  if (client != nullptr) {
    setup.sources.push_back(api::client_metrics(
        *client, around.loop,
        {block.publish_node_metrics, block.publish_allocation_metrics, config.client.alloc_dir}));
  }
  return api::metrics_routes(around.loop, std::move(setup));
}

}  // namespace berth::agent
