#include "server/collector.hpp"

#include <algorithm>

#include "server/access/tokens.hpp"
#include "server/garbage.hpp"
#include "server/jobs.hpp"

namespace berth::server {
namespace {

template <class T>
void erase_all(Edit& edit, const std::vector<Ref<T>>& objects) {
  for (const Ref<T>& object : objects) {
    edit.erase(object);
  }
}

void collect_job(Edit& edit, const std::string& key, const RetentionSettings& keep) {
  const JobGarbage garbage = find_garbage(edit.state(), key, keep, edit.now());
  erase_all(edit, garbage.allocations);
  erase_all(edit, garbage.evaluations);
  erase_all(edit, garbage.deployments);
  if (garbage.job) remove_job(edit, *garbage.job);
  prune_versions(edit, key);
}

void collect_nodes(Edit& edit, const RetentionSettings& keep) {
  for (const Ref<Node>& node : edit.state().table<Node>().with_prefix("")) {
    if (is_garbage(edit.state(), *node, keep, edit.now())) edit.erase(node);
  }
}

void collect_plugins(Edit& edit, const RetentionSettings& keep) {
  for (const Ref<CsiPlugin>& plugin : edit.state().table<CsiPlugin>().with_prefix("")) {
    if (is_garbage(edit.state(), *plugin, keep, edit.now())) edit.erase(plugin);
  }
}

// Null at the table's end, where `cursor` becomes nothing.
template <class T>
Ref<T> take_next(const store::State& state, std::optional<std::string>& cursor) {
  if (!cursor) return nullptr;
  const auto& rows = state.table<T>().rows();
  const auto row = rows.lower_bound(*cursor);
  cursor = row == rows.end() ? std::nullopt : std::optional(row->first + '\0');
  return cursor ? row->second : nullptr;
}

// These two give the key of a job to collect. Nothing may just mean that the next is further on.

std::optional<std::string> next_job(const store::State& state, std::optional<std::string>& cursor) {
  const Ref<store::JobVersion> version = take_next<store::JobVersion>(state, cursor);
  if (!version) return std::nullopt;
  std::string key = store::job_key(*version->job);
  cursor = key + static_cast<char>(store::key_separator + 1);  // Past its other versions.
  return key;
}

// A purged job may have left evaluations or deployments and no version.
template <class T>
std::optional<std::string> next_purged_job(const store::State& state, std::optional<std::string>& cursor,
                                           std::set<std::string>& seen) {
  constexpr int most_rows = 500;
  for (int rows = 0; rows < most_rows; ++rows) {
    const Ref<T> object = take_next<T>(state, cursor);
    if (!object) break;
    std::string key = store::owner_key(*object);
    if (!state.find<Job>(key) && seen.insert(key).second) return key;
  }
  return std::nullopt;
}

}  // namespace

Collector::Collector(const Context& context)
    : context_(context), work_(context.executor, [this] { return step(); }) {
  schedule_next();
}

void Collector::schedule_next() {
  constexpr Duration shortest_interval = 1s;
  timer_ = context_.executor.after(std::max(context_.settings.retention.interval, shortest_interval), [this] {
    if (sweeps_.empty()) begin_sweep(context_.settings.retention, [](const Status&) {});
    schedule_next();
  });
}

void Collector::collect_all(std::function<void(Status)> done) {
  begin_sweep({.jobs = 0s,
               .evaluations = 0s,
               .batch_evaluations = 0s,
               .deployments = 0s,
               .nodes = 0s,
               .plugins = 0s,
               .tokens = 0s},
              std::move(done));
}

void Collector::fail_sweeps(const Error& why) {
  for (const Sweep& sweep : std::exchange(sweeps_, {})) {
    sweep.done(why);
  }
}

void Collector::begin_sweep(const RetentionSettings& keep, std::function<void(Status)> done) {
  sweeps_.push_back({keep, std::move(done)});
  work_.wake();
}

std::optional<std::string> Collector::advance(Sweep& sweep) const {
  const store::State& state = context_.state();
  if (sweep.next_version) return next_job(state, sweep.next_version);
  if (sweep.next_evaluation)
    return next_purged_job<Evaluation>(state, sweep.next_evaluation, sweep.purged_jobs);
  return next_purged_job<Deployment>(state, sweep.next_deployment, sweep.purged_jobs);
}

bool Collector::step() {
  if (sweeps_.empty()) return false;
  Sweep& sweep = sweeps_.front();
  Edit edit(context_);
  if (sweep.next_deployment) {
    if (const std::optional<std::string> key = advance(sweep)) collect_job(edit, *key, sweep.keep);
    edit.commit();
    return true;
  }
  collect_nodes(edit, sweep.keep);
  collect_plugins(edit, sweep.keep);
  collect_tokens(edit, sweep.keep.tokens);
  edit.commit();
  std::function<void(Status)> done = std::move(sweep.done);
  sweeps_.pop_front();
  context_.store.when_durable(std::move(done));
  return true;
}

}  // namespace berth::server
