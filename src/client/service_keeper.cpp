#include "client/service_keeper.hpp"

#include <algorithm>
#include <utility>

#include "client/environment.hpp"
#include "client/prober.hpp"
#include "client/script_check.hpp"
#include "client/service_registry.hpp"
#include "client/service_resolver.hpp"
#include "client/task_events.hpp"
#include "client/task_variables.hpp"

namespace berth::client {
namespace {

constexpr size_t max_finding_bytes = 512;

const char* name_of(CheckStatus status) {
  if (status == CheckStatus::passing) return "success";
  if (status == CheckStatus::warning) return "warning";
  return status == CheckStatus::critical ? "failure" : "pending";
}

}  // namespace

void ServiceKeeper::resume(const Ref<Allocation>& alloc, const AllocState& state) {
  findings_ = state.findings;
  if (surroundings_.dependencies.consul != nullptr && !all_tasks_dead(state)) {
    for (const DeclaredService& service : services_of(*alloc)) {
      if (!is_built_in(*service.spec)) in_registry_.insert(service.key);
    }
  }
  if (!in_registry_.empty()) told_registry_.reset();
  AllocState unchanged = state;
  follow(alloc, unchanged);
  for (const Entry& entry : entries_) {
    for (const OfferedCheck& check : entry.service.checks) {
      if (findings_.contains(check.id)) stale_.insert(check.id);
    }
  }
}

void ServiceKeeper::follow(const Ref<Allocation>& alloc, AllocState& state) {
  if (Basis basis = basis_of(alloc, state); basis != basis_) {
    basis_ = std::move(basis);
    resolve();
    forget_the_withdrawn();
    start_monitors();
    tell_registry();
  }
  list_instances();
  state.findings = findings_;
}

ServiceKeeper::Basis ServiceKeeper::basis_of(const Ref<Allocation>& alloc, const AllocState& state) const {
  Basis basis{alloc, state.network, offers_of(*alloc, state, surroundings_.dependencies.boot_id)};
  std::erase_if(basis.offers, [this](const Offer& offer) {
    const Task* const owner = offer.service.owner;
    return owner != nullptr && !offer.own_network && surroundings_.may_have_own_network(*owner);
  });
  for (const auto& [name, record] : state.tasks) {
    if (StringMap rendered = owner_.rendered_variables(name); !rendered.empty())
      basis.rendered[name] = std::move(rendered);
  }
  return basis;
}

void ServiceKeeper::resolve() {
  entries_.clear();
  if (basis_.offers.empty()) return;
  Allocation alloc = *basis_.alloc;
  alloc.network_status = basis_.network ? share(*basis_.network) : nullptr;
  ServiceResolver resolver(alloc, [&](const Task* task) {
    Variables variables = task_variables(surroundings_, alloc, task);
    if (task != nullptr && basis_.rendered.contains(task->name))
      overlay(variables.env, basis_.rendered.at(task->name));
    return variables;
  });

  for (const Offer& offer : basis_.offers) {
    const auto& [key, spec, owner] = offer.service;
    const bool built_in = is_built_in(*spec);
    Result<OfferedService> service = resolver.resolve(offer);
    if (!built_in && surroundings_.dependencies.consul == nullptr)
      service = failure("this node has no Consul");
    if (!service) {
      take_registration(key, spec->name, service.error());
      continue;
    }
    if (built_in) take_registration(key, service->name, {});
    entries_.push_back({key, *std::move(service), built_in, offer.is_serving});
  }
}

void ServiceKeeper::forget_the_withdrawn() {
  std::set<std::string> keys;
  for (const Offer& offer : basis_.offers) {
    keys.insert(offer.service.key);
  }
  for (const Entry& entry : entries_) {
    for (const OfferedCheck& check : entry.service.checks) {
      keys.insert(check.id);
    }
  }
  const auto is_withdrawn = [&](const auto& item) { return !keys.contains(item.first); };
  std::erase_if(findings_, is_withdrawn);
  std::erase_if(streaks_, is_withdrawn);
  std::erase_if(stale_, [&](const std::string& id) { return !keys.contains(id); });
}

// A check that an update has left alone keeps its rhythm.
void ServiceKeeper::start_monitors() {
  auto earlier = std::exchange(monitors_, {});
  for (const Entry& entry : entries_) {
    for (const OfferedCheck& check : entry.service.checks) {
      if (!entry.is_serving || (!entry.is_built_in && check.spec.type != "script")) continue;
      std::unique_ptr<CheckMonitor>& monitor = monitors_[check.id] = std::move(earlier[check.id]);
      if (monitor && monitor->check() == check) continue;
      const auto ran = [this, key = entry.key, id = check.id] {
        on_ran(*std::ranges::find(entries_, key, &Entry::key), *monitors_.at(id));
      };
      monitor = std::make_unique<CheckMonitor>(
          surroundings_.executor(), check, status_of(check.id),
          CheckMonitor::Callbacks{std::bind_front(&ServiceKeeper::probe, this), ran});
    }
  }
}

void ServiceKeeper::tell_registry() {
  std::vector<OfferedService> services;
  std::set<std::string> keys;
  for (const Entry& entry : entries_) {
    if (entry.is_built_in) continue;
    services.push_back(entry.service);
    keys.insert(entry.key);
  }
  if (told_registry_ == services) return;
  told_registry_ = services;
  in_registry_.insert(keys.begin(), keys.end());
  const auto withdrawn = [this, keys] {
    if (std::exchange(in_registry_, keys) != keys) advance_soon();
  };
  surroundings_.dependencies.consul->offer(
      basis_.alloc->id, std::move(services),
      {lifetime_.guard(withdrawn), lifetime_.guard(std::bind_front(&ServiceKeeper::on_observed, this))});
}

void ServiceKeeper::list_instances() {
  const ServiceInstances before = std::exchange(instances_, {});
  for (const auto& [key, service, built_in, is_serving] : entries_) {
    if (!built_in) continue;
    // An update in place reaches every instance at once, so a check that it adds gets the benefit of the
    // doubt.
    const auto earlier = std::ranges::find(before, service.id, &ServiceInstance::id);
    const bool was_healthy = earlier != before.end() && earlier->healthy;
    const auto allows_traffic = [&](const OfferedCheck& check) {
      const CheckStatus status = monitors_.at(check.id)->tally().status;
      return takes_traffic(status) || (status == CheckStatus::pending && was_healthy);
    };
    instances_.push_back({.id = service.id,
                          .name = service.name,
                          .tags = service.tags,
                          .address = service.address,
                          .port = service.port,
                          .healthy = is_serving && std::ranges::all_of(service.checks, allows_traffic)});
  }
}

CheckResults ServiceKeeper::check_results() const {
  CheckResults results;
  for (const Entry& entry : entries_) {
    if (!entry.is_built_in) continue;
    for (const OfferedCheck& check : entry.service.checks) {
      CheckResult& result =
          results[check.id] = {.id = check.id,
                               .check = check.spec.name,
                               .group = basis_.alloc->name,
                               .mode = check.spec.on_update == "ignore" ? "readiness" : "healthiness",
                               .output = "waiting to run",
                               .service = entry.service.name,
                               .task = entry.service.task};
      const CheckMonitor* const monitor = entry.is_serving ? monitors_.at(check.id).get() : nullptr;
      const Timestamp time =
          monitor != nullptr ? monitor->latest_time() : surroundings_.executor().wall_time();
      result.timestamp = unix_seconds(time);
      result.status = name_of(monitor != nullptr ? monitor->tally().status : CheckStatus::pending);
      if (monitor == nullptr || monitor->latest().status == CheckStatus::pending) continue;
      result.output = monitor->latest().output;
      result.status_code = monitor->latest().status_code;
    }
  }
  return results;
}

Subscription ServiceKeeper::probe(const OfferedCheck& check, std::function<void(CheckOutcome)> done) const {
  std::string problem = "this node cannot run checks over the network";
  if (check.spec.type == "script") {
    const Result<drivers::Run*> run = owner_.run_of(check.spec.task_name);
    if (run) return run_script(**run, check.spec, std::move(done));
    problem = run.error().message;
  } else if (Prober* const prober = surroundings_.dependencies.prober) {
    return prober->probe(check, std::move(done));
  }
  return surroundings_.executor().after(0s, [problem, done = std::move(done)] { done({.output = problem}); });
}

void ServiceKeeper::on_ran(const Entry& entry, const CheckMonitor& monitor) {
  const OfferedCheck& check = monitor.check();
  if (!entry.is_built_in) {
    return surroundings_.dependencies.consul->report_script(basis_.alloc->id, check.id, monitor.latest());
  }
  // No deployment goes ahead on an initial_status alone.
  const Tally& tally = monitor.tally();
  const bool is_assumed = takes_traffic(tally.status) && !tally.has_passed;
  const CheckOutcome outcome{is_assumed ? CheckStatus::pending : tally.status, monitor.latest().output};
  if (take_result(entry, check, outcome)) owner_.advance();
}

void ServiceKeeper::on_observed(const RegistryReport& seen) {
  bool has_changed = false;
  for (const Entry& entry : entries_) {
    if (const auto status = seen.services.find(entry.service.id); status != seen.services.end()) {
      has_changed |= take_registration(entry.key, entry.service.name, status->second);
    }
    for (const OfferedCheck& check : entry.service.checks) {
      const auto outcome = seen.checks.find(check.id);
      if (outcome != seen.checks.end()) has_changed |= take_result(entry, check, outcome->second);
    }
  }
  if (has_changed) advance_soon();
}

// Not from inside the registry's callback, since the outcome may be another offer.
void ServiceKeeper::advance_soon() {
  surroundings_.executor().post(lifetime_.guard([this] { owner_.advance(); }));
}

bool ServiceKeeper::take_registration(const std::string& key, const std::string& name, const Status& status) {
  Finding& finding = findings_[key];
  finding.output = status ? "" : presentable_output(status.error().message, max_finding_bytes);
  const CheckStatus verdict = status ? CheckStatus::passing : CheckStatus::critical;
  if (std::exchange(finding.status, verdict) == verdict) return false;
  finding.since = surroundings_.executor().wall_time();
  if (!status) {
    const TaskEvent event = events::not_registered(name, finding.output);
    surroundings_.executor().post(lifetime_.guard([this, event] { owner_.note_all(event); }));
  }
  return true;
}

bool ServiceKeeper::take_result(const Entry& entry, const OfferedCheck& check, const CheckOutcome& outcome) {
  if (entry.is_serving) count_failures(entry, check, outcome);
  Finding& finding = findings_[check.id];
  finding.output =
      outcome.status == CheckStatus::passing ? "" : presentable_output(outcome.output, max_finding_bytes);
  if (satisfies_deployment(finding.status, check.spec) != satisfies_deployment(outcome.status, check.spec)) {
    finding.since = surroundings_.executor().wall_time();
  }
  const bool was_stale = stale_.erase(check.id) > 0;
  return std::exchange(finding.status, outcome.status) != outcome.status || was_stale;
}

void ServiceKeeper::count_failures(const Entry& entry, const OfferedCheck& check,
                                   const CheckOutcome& outcome) {
  const Timestamp now = surroundings_.executor().wall_time();
  FailureStreak& streak = streaks_[check.id];
  streak = extend_streak(streak, check.spec, outcome.status, owner_.state(), now);
  if (!calls_for_restart(streak, check.spec, now)) return;
  streak = {};
  const TaskEvent event = events::check_restart(entry.service.name, check.spec.name,
                                                presentable_output(outcome.output, max_finding_bytes));
  surroundings_.executor().post(
      lifetime_.guard([this, event, tasks = tasks_to_restart(check.spec, owner_.state())] {
        owner_.restart_unhealthy(tasks, event);
      }));
}

CheckStatus ServiceKeeper::status_of(const std::string& key) const {
  const auto found = findings_.find(key);
  return found == findings_.end() ? CheckStatus::pending : found->second.status;
}

}  // namespace berth::client
