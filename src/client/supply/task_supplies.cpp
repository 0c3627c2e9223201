#include "client/supply/task_supplies.hpp"

#include <utility>

#include "acl/job_rights.hpp"
#include "client/environment.hpp"
#include "client/supply/file_watch.hpp"
#include "client/supply/shared_watches.hpp"
#include "client/supply/variable_guard.hpp"
#include "client/task_events.hpp"

namespace berth::client {
namespace {

constexpr Duration longest_poststop_wait = 15s;

}  // namespace

TaskSupplies::TaskSupplies(SupplyContext context)
    : context_(std::move(context)), wallet_(context_.files(), context_.alloc->id, context_.task.name) {
  seen_job_ = context_.alloc->job.get();
  context_.executor().post(lifetime_.guard([this] { open(); }));
}

void TaskSupplies::open() {
  const Dependencies& dependencies = context_.around.dependencies;
  context_.owner.amend(context_.task.name, [&](TaskRecord& record) {
    if (!record.supplies) record.supplies = {.seed = dependencies.random.next()};
    if (std::exchange(record.supplies->boot_id, dependencies.boot_id) != dependencies.boot_id)
      record.supplies->files.clear();
  });
  if (credentials_ready_ && renders_at_each_start()) wallet_.contents.secrets.clear();
  credentials_.emplace(context_, wallet_, [this] { advance(); });
}

bool TaskSupplies::renders_at_each_start() const {
  const std::optional<RestartPolicy>& policy = context_.task.restart_policy;
  return policy && policy->render_templates.value_or(false);
}

void TaskSupplies::follow() {
  const TaskRecord& record = context_.task_record();
  const std::string run = record.step == TaskStep::running ? record.run_id : "";
  const Job* const job = context_.owner.allocation().job.get();
  has_new_job_ = has_new_job_ || job != seen_job_;
  if (run != seen_run_ || job != seen_job_) advance_soon();
  seen_run_ = run;
  seen_job_ = job;
  limit_last_wait();
}

// Nothing else ends the wait of a poststop task, whose allocation holds its ports and volumes meanwhile.
void TaskSupplies::limit_last_wait() {
  const bool is_wanted_gone =
      is_terminal(context_.owner.allocation()) || context_.owner.state().stop_cause == StopCause::task_failed;
  const bool is_last = is_wanted_gone && stage_of(context_.task) == Stage::poststop;
  if (!is_last || (!credentials_ready_ && !templates_ready_)) return last_wait_.reset();
  if (last_wait_) return;
  last_wait_ = context_.executor().after(longest_poststop_wait, [this] {
    last_wait_.reset();
    const auto ready = credentials_ready_ ? credentials_ready_ : templates_ready_;
    if (ready) {
      ready(invalid("the allocation is to end, and this task has waited {} for its templates and tokens",
                    format_duration(longest_poststop_wait)));
    }
  });
}

Subscription TaskSupplies::await_credentials(std::function<void(const Status&)> ready) {
  credentials_ready_ = std::move(ready);
  if (credentials_ && renders_at_each_start()) credentials_->secrets().replace_all();
  advance_soon();
  return Subscription(lifetime_.guard([this] { credentials_ready_ = nullptr; }));
}

Subscription TaskSupplies::await_templates(std::function<void(const Status&)> ready) {
  templates_ready_ = std::move(ready);
  is_start_new_ = true;
  advance_soon();
  return Subscription(lifetime_.guard([this] {
    templates_ready_ = nullptr;
    lack_.clear();
  }));
}

void TaskSupplies::hand_over(const RawJson& config, std::function<void()> then) {
  StringMap secrets = tokens();
  if (templates_) overlay(secrets, templates_->variables(true));
  secrets = appearing_in(config, std::move(secrets));
  if (std::exchange(wallet_.contents.in_config, secrets) != secrets) wallet_.save();
  share_with_services();

  const Supplies supplies = *present();
  context_.amend([&](SupplyRecord& record) {
    record.given.clear();
    for (const Supply& supply : supplies) {
      record.given[supply.key] = supply.digest;
    }
  });
  context_.owner.when_saved(lifetime_.guard([this, then = std::move(then)] { wallet_.when_saved(then); }));
}

void TaskSupplies::share_with_services() {
  const Task& task = *find_task(group_of(context_.owner.allocation()), context_.task.name);
  const StringMap used = used_by_services(task, template_variables());
  if (std::exchange(wallet_.contents.in_services, used) == used) return;
  wallet_.save();
  context_.owner.advance();
}

bool TaskSupplies::wait_for(const Lack& lack) {
  const std::vector<std::string> templates = templates_ ? templates_->might_set(lack.variable) : StringList();
  if (templates.empty()) return false;
  lack_.raise(events::variable_lacking(lack.reference, lack.field, templates));
  return true;
}

void TaskSupplies::advance_soon() {
  timer_ = context_.executor().after(0s, [this] { advance(); });
}

void TaskSupplies::advance() {
  limit_last_wait();
  if (!credentials_) return;
  const bool is_running = context_.task_record().step == TaskStep::running;
  // A start renders only once its artifacts are there. A task that an earlier agent started has them.
  if (std::exchange(is_start_new_, false) || (is_running && !templates_ && credentials_->were_shown())) {
    begin_templates();
  } else if (templates_ && std::exchange(rendered_tokens_, tokens()) != tokens()) {
    templates_->refresh(tokens());
  }
  deliver();
}

void TaskSupplies::deliver() {
  if (templates_ && present() && templates_->has_all_outputs() && std::exchange(has_new_job_, false))
    share_with_services();
  reactor_.check();
  answer_start();
}

void TaskSupplies::begin_templates() {
  if (context_.task.templates.empty()) return;
  rendered_tokens_ = tokens();
  if (!templates_ || templates_->is_ill_loaded()) {
    templates_.emplace(context_, std::bind_front(&TaskSupplies::feed, this), [this] { deliver(); });
  }
  templates_->refresh(tokens(), templates_ready_ && renders_at_each_start());
}

void TaskSupplies::answer_start() {
  if (!credentials_ready_ && !templates_ready_) return;
  credentials_->refresh();
  if (!credentials_->are_ready() || !credentials_->are_settled()) return;
  // Copies, since each may end its own subscription.
  if (const auto ready = credentials_ready_) return ready({});
  const auto ready = templates_ready_;
  if (!ready || is_start_new_ || !present()) return;
  if (!templates_ || templates_->has_all_outputs()) return ready({});
  if (const std::optional<Error> fault = templates_->fault()) ready(*fault);
}

Subscription TaskSupplies::feed(const tmpl::Query& query, Listener listener) {
  const Surroundings& around = context_.around;
  if (asks_for_variables(query)) {
    auto guard = std::make_shared<VariableGuard>(around.executor(), around.watches, query,
                                                 acl::workload_of(*context_.alloc, context_.task.name),
                                                 std::move(listener));
    return Subscription([guard = std::move(guard)]() mutable { guard.reset(); });
  }
  switch (query.source) {
    case tmpl::Source::cluster:
    case tmpl::Source::consul:
      return around.watches.follow(query, context_.alloc->namespace_, std::move(listener));
    case tmpl::Source::file:
      return watch_file(around, context_.alloc->id,
                        place_of_file(around, *context_.alloc, context_.task, query.path),
                        std::move(listener));
    default:
      return credentials_->secrets().follow(query, std::move(listener));
  }
}

std::optional<Supplies> TaskSupplies::present() const {
  if (!credentials_->are_settled() || (templates_ && !templates_->is_settled())) return std::nullopt;
  Supplies supplies = templates_ ? templates_->supplies() : Supplies();
  supplies.insert(supplies.end(), credentials_->supplies().begin(), credentials_->supplies().end());
  return supplies;
}

}  // namespace berth::client
