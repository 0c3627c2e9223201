#include "api/statistics_routes.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "api/recent_samples.hpp"
#include "host/host_statistics.hpp"

namespace berth::api {
namespace {

// A run that ends meanwhile never answers.
constexpr Duration driver_patience = 3s;

struct CpuSample {
  std::string times;
  Instant taken;
};

struct History {
  RecentSamples<UsageSample> runs;
  RecentSamples<CpuSample> host;
};

double core_mhz_of(const Node& node) {
  const NodeCpu& cpu = node.node_resources.cpu;
  return static_cast<double>(cpu.cpu_shares) / std::max(cpu.total_cpu_cores, 1);
}

template <class Stats, class Value>
void take(Stats& stats, Value Stats::* field, const std::optional<Value>& value, const char* name) {
  if (!value) return;
  stats.*field = *value;
  stats.measured.emplace_back(name);
}

// Owned by the responder's on_abandoned callback, so it lasts exactly as long as the exchange.
class AllocSurvey {
 public:
  AllocSurvey(const client::Client& client, Executor& executor, std::shared_ptr<History> history, Call call,
              Ref<Allocation> alloc)
      : client_(client),
        executor_(executor),
        history_(std::move(history)),
        call_(std::move(call)),
        alloc_(std::move(alloc)) {}

  void sample() {
    round_ = std::make_unique<Round>();
    for (const Task& task : group_of(*alloc_).tasks) {
      const Result<drivers::Run*> run = client_.run_of(alloc_->id, task.name);
      if (!run) continue;
      ++round_->awaited;
      (*run)->measure(round_->lifetime.guard(std::bind_front(&AllocSurvey::on_measured, this, task.name)));
    }
    timer_ = executor_.after(round_->awaited > 0 ? driver_patience : 0s, [this] { end_round(); });
  }

 private:
  using Samples = std::map<std::string, UsageSample>;

  struct Round {
    Samples samples;
    int awaited = 0;
    Status trouble;
    Lifetime lifetime;
  };

  void on_measured(const std::string& task, const Result<drivers::Usage>& usage) {
    if (usage) {
      round_->samples[task] = {*usage, executor_.now()};
    } else if (client_.run_of(alloc_->id, task)) {
      round_->trouble = usage.error().within("cannot measure the task " + quote(task));
    }
    if (--round_->awaited == 0) end_round();
  }

  void end_round() {
    Samples samples = std::move(round_->samples);
    const Status trouble = round_->trouble;
    round_.reset();
    timer_ = {};
    if (samples.empty() && !trouble) return Call(call_).fail(trouble.error());
    for (const auto& [task, later] : samples) {
      if (const auto earlier = history_->runs.exchange(run_name(task), later)) earlier_[task] = *earlier;
    }
    if (earlier_.size() == samples.size() || std::exchange(has_waited_, true)) return reply(samples);
    earlier_ = std::move(samples);
    timer_ = executor_.after(sample_gap, [this] { sample(); });
  }

  // Each start of a task has counters of its own.
  std::string run_name(const std::string& task) const {
    const Timestamp started = alloc_->task_states->at(task).started_at.value_or(Timestamp());
    return fmt::format("{}/{}/{}", alloc_->id, task, started.time_since_epoch().count());
  }

  void reply(const Samples& samples) const {
    AllocStats stats{.timestamp = executor_.wall_time()};
    for (const auto& [task, later] : samples) {
      const UsageSample& earlier = earlier_.contains(task) ? earlier_.at(task) : later;
      const ResourceUsage usage = usage_between(earlier, later, core_mhz_of(client_.node()));
      add_usage(stats.resource_usage, usage);
      stats.tasks[task] = {.resource_usage = usage, .timestamp = stats.timestamp};
    }
    // A copy, since the answer ends this object.
    Call(call_).reply_json(to_json(stats));
  }

  const client::Client& client_;
  Executor& executor_;
  std::shared_ptr<History> history_;
  Call call_;
  Ref<Allocation> alloc_;
  std::unique_ptr<Round> round_;
  Samples earlier_;
  bool has_waited_ = false;
  Subscription timer_;
};

void survey_allocation(const client::Client& client, Executor& executor,
                       const std::shared_ptr<History>& history, const Call& call) {
  const std::optional<client::LocalAllocation> local = client.find(call.id());
  if (!local) {
    return call.fail(not_found("allocation {} is not on this node, or has been collected", quote(call.id())));
  }
  const auto survey = std::make_shared<AllocSurvey>(client, executor, history, call, local->allocation);
  call.responder()->on_abandoned([survey] {});
  survey->sample();
}

void survey_host(Executor& executor, History& history, const Call& call, double core_mhz,
                 const std::string& alloc_dir) {
  const CpuSample now{host::read_cpu_times(), executor.now()};
  const std::optional<CpuSample> earlier = history.host.exchange("cpu", now);
  const auto measure = [times = earlier.value_or(now).times, core_mhz, alloc_dir] {
    return host::measure_host(times, core_mhz, alloc_dir);
  };
  const auto reply = [&executor, call](HostStats stats) {
    stats.timestamp = executor.wall_time();
    call.reply_json(to_json(stats));
  };
  const auto timer = std::make_shared<Subscription>(executor.after(
      earlier ? 0s : sample_gap, [&executor, measure, reply] { compute(executor, measure, reply); }));
  call.responder()->on_abandoned([timer] {});
}

}  // namespace

ResourceUsage usage_between(const UsageSample& earlier, const UsageSample& later, double core_mhz) {
  const auto percent_of = [&](std::optional<Duration> drivers::Usage::* time) -> std::optional<double> {
    if (!(later.usage.*time)) return std::nullopt;
    // A restart between the samples sets the counter back.
    const Duration spent = *(later.usage.*time) - (earlier.usage.*time).value_or(Duration::max());
    const Duration passed = later.taken - earlier.taken;
    if (spent <= 0s || passed <= 0s) return 0;
    return 100 * static_cast<double>(spent.count()) / static_cast<double>(passed.count());
  };
  const drivers::Usage& now = later.usage;
  CpuStats cpu;
  take(cpu, &CpuStats::system_mode, percent_of(&drivers::Usage::system_time), "System Mode");
  take(cpu, &CpuStats::user_mode, percent_of(&drivers::Usage::user_time), "User Mode");
  if (!cpu.measured.empty()) cpu.measured.emplace_back("Percent");
  cpu.percent = cpu.system_mode + cpu.user_mode;
  cpu.total_ticks = cpu.percent / 100 * core_mhz;
  take(cpu, &CpuStats::throttled_periods, now.throttled_periods, "Throttled Periods");
  take(cpu, &CpuStats::throttled_time, now.throttled_time, "Throttled Time");

  MemoryStats memory;
  take(memory, &MemoryStats::rss, now.rss, "RSS");
  take(memory, &MemoryStats::cache, now.cache, "Cache");
  take(memory, &MemoryStats::swap, now.swap, "Swap");
  // Not named as measured: Nomad's command line would give it a heading and no value, and shift the rest.
  memory.mapped_file = now.mapped_files.value_or(0);
  take(memory, &MemoryStats::usage, now.memory, "Usage");
  take(memory, &MemoryStats::max_usage, now.peak_memory, "Max Usage");
  take(memory, &MemoryStats::kernel_usage, now.kernel_memory, "Kernel Usage");
  return {.memory_stats = std::move(memory), .cpu_stats = std::move(cpu)};
}

Routes statistics_routes(const client::Client& client, Executor& executor, std::string alloc_dir) {
  const auto history = std::make_shared<History>();
  return {
      {Verb::get, "/v1/client/stats", "node:read",
       [&client, &executor, history, alloc_dir = std::move(alloc_dir)](const Call& call) {
         survey_host(executor, *history, call, core_mhz_of(client.node()), alloc_dir);
       }},
      {Verb::get, "/v1/client/allocation/{id}/stats", "read-job",
       [&client, &executor, history](const Call& call) {
         survey_allocation(client, executor, history, call);
       }},
  };
}

}  // namespace berth::api
