#include "client/supply/template_set.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "client/environment.hpp"
#include "client/supply/template_loading.hpp"
#include "client/task_events.hpp"
#include "client/task_files.hpp"

namespace berth::client {
namespace {

constexpr Duration pause_after_failed_write = 5s;

TaskFile file_of(const TemplateState& state, std::string text) {
  const Template& spec = *state.spec;
  TaskFile file{.path = state.path, .content = std::move(text)};
  std::from_chars(spec.perms->data(), spec.perms->data() + spec.perms->size(), file.mode, 8);
  if (spec.uid >= 0) file.uid = spec.uid;
  if (spec.gid >= 0) file.gid = spec.gid;
  return file;
}

std::string subject_of(const TemplateState& state) {
  return "the template " + quote(*state.spec->dest_path);
}

bool is_to_vault(const tmpl::Query& query) {
  using enum tmpl::Source;
  return query.source != cluster && query.source != consul && query.source != file;
}

void mark_changed(TemplateState& state, Instant now) {
  if (!state.first_change) state.first_change = now;
  state.last_change = now;
}

}  // namespace

TemplateSet::TemplateSet(const SupplyContext& context, Feed feed, std::function<void()> changed)
    : context_(context), feed_(std::move(feed)), changed_(std::move(changed)) {
  loading_ = load_templates(context_, [this](std::vector<TemplateState> loaded) {
    templates_ = std::move(loaded);
    loading_ = {};
    end_pass();
  });
}

void TemplateSet::refresh(const StringMap& tokens, bool anew) {
  is_anew_ = is_anew_ || anew;
  Variables variables = context_.variables(tokens);
  overlay(variables.env, variables.node);
  environment_ = share(std::move(variables.env));
  for (TemplateState& state : templates_) {
    state.is_wanted = true;
    state.is_decided = false;
  }
  advance_soon();
}

bool TemplateSet::is_settled() const {
  return !is_busy_ && std::ranges::all_of(templates_, [](const TemplateState& state) {
    return state.is_decided || state.is_inert();
  });
}

bool TemplateSet::has_all_outputs() const {
  return std::ranges::all_of(templates_, [](const TemplateState& state) { return state.output.has_value(); });
}

std::optional<Error> TemplateSet::fault() const {
  for (const TemplateState& state : templates_) {
    const std::optional<TemplateTrouble> trouble = state.output ? std::nullopt : trouble_of(state, lookups_);
    if (trouble && trouble->is_fault) return trouble->what.within("cannot render " + subject_of(state));
  }
  return std::nullopt;
}

bool TemplateSet::is_ill_loaded() const {
  return std::ranges::any_of(templates_, [](const TemplateState& state) { return state.path.empty(); });
}

StringMap TemplateSet::variables(bool only_looked_up) const {
  StringMap all;
  for (const TemplateState& state : templates_) {
    const bool is_static = state.queries.empty() && !*state.spec->once;
    if (state.output && !(only_looked_up && is_static)) overlay(all, state.output->variables);
  }
  return all;
}

Supplies TemplateSet::supplies() const {
  Supplies all;
  for (const TemplateState& state : templates_) {
    const Template& spec = *state.spec;
    if (!state.output || *spec.once) continue;
    all.push_back({.key = "template/" + *spec.dest_path,
                   .subject = subject_of(state),
                   .digest = state.output->digest,
                   .change_mode = *spec.change_mode,
                   .change_signal = *spec.change_signal,
                   .change_script = spec.change_script,
                   .splay = *spec.splay,
                   .file_time = *spec.envvars ? Timestamp() : state.output->written_at});
  }
  return all;
}

std::vector<std::string> TemplateSet::might_set(const std::string& variable) const {
  std::vector<std::string> live;
  std::vector<std::string> mentioning;
  for (const TemplateState& state : templates_) {
    if (!*state.spec->envvars || state.queries.empty()) continue;
    live.push_back(*state.spec->dest_path);
    if (!variable.empty() && state.text().find(variable) != std::string::npos)
      mentioning.push_back(live.back());
  }
  return mentioning.empty() ? live : mentioning;
}

bool TemplateSet::is_starting() const {
  return context_.task_record().step == TaskStep::starting;
}

void TemplateSet::advance_soon() {
  timer_ = context_.executor().after(0s, [this] { advance(); });
}

void TemplateSet::advance() {
  if (is_busy_) return;
  const Instant now = context_.executor().now();
  const RenderPlan plan = plan_renders(templates_, lookups_, now, is_starting());
  if (!plan.due.empty()) return begin_pass(plan.due);
  tell_trouble();
  if (plan.wake_at) timer_ = context_.executor().after(*plan.wake_at - now, [this] { advance(); });
  changed_();
}

void TemplateSet::begin_pass(const std::vector<size_t>& due) {
  const SupplyRecord& record = context_.record();
  tmpl::Inputs inputs{.environment = environment_,
                      .denied_functions = context_.around.settings.templates.denied_functions,
                      .now = context_.executor().wall_time(),
                      .seed = record.seed};
  for (const auto& [query, lookup] : lookups_) {
    if (lookup.answer) inputs.answers[query] = lookup.answer;
  }
  std::vector<RenderOrder> orders;
  bool needs_interfaces = false;
  for (const size_t index : due) {
    TemplateState& state = templates_[index];
    state.is_wanted = false;
    state.first_change.reset();
    RenderOrder& order = orders.emplace_back(RenderOrder{index, *state.spec});
    order.spec.embedded_tmpl = state.text();
    if (const auto before = record.files.find(*state.spec->dest_path); before != record.files.end())
      order.before = is_anew_ ? std::nullopt : std::optional(before->second);
    needs_interfaces = needs_interfaces || state.text().find("sockaddr") != std::string::npos;
  }

  const auto list_interfaces = needs_interfaces ? context_.around.dependencies.list_interfaces : nullptr;
  auto work = [orders = std::move(orders), inputs = std::move(inputs), list_interfaces]() mutable {
    inputs.interfaces = share(list_interfaces != nullptr ? list_interfaces() : netaddr::Interfaces());
    std::vector<RenderOutcome> outcomes;
    for (const RenderOrder& order : orders) {
      outcomes.push_back(render_template(order, inputs));
    }
    return outcomes;
  };
  is_busy_ = true;
  compute(context_.executor(), std::move(work),
          lifetime_.guard(std::bind_front(&TemplateSet::on_rendered, this)));
}

void TemplateSet::on_rendered(std::vector<RenderOutcome> outcomes) {
  std::vector<RenderOutcome> new_texts;
  for (RenderOutcome& outcome : outcomes) {
    TemplateState& state = templates_[outcome.index];
    take_lookups(state, outcome);
    state.fault = outcome.fault.empty() ? std::nullopt : std::optional(invalid("{}", outcome.fault));
  }
  for (RenderOutcome& outcome : outcomes) {
    TemplateState& state = templates_[outcome.index];
    state.is_held = outcome.file && must_hold(state, templates_);
    if (!outcome.file || state.is_held) continue;
    const auto& files = context_.record().files;
    const auto before = files.find(*state.spec->dest_path);
    const bool is_in_place = state.output && before != files.end() && before->second.written &&
                             before->second.digest == outcome.file->digest;
    if (!is_in_place || is_anew_) new_texts.push_back(std::move(outcome));
  }
  new_texts.empty() ? end_pass() : write(std::move(new_texts));
}

// The intent is stored first. After a crash it tells our half-done write from a change that the task has
// made.
void TemplateSet::write(std::vector<RenderOutcome> outcomes) {
  std::vector<TaskFile> files;
  context_.amend([&](SupplyRecord& record) {
    for (RenderOutcome& outcome : outcomes) {
      const TemplateState& state = templates_[outcome.index];
      if (state.output) outcome.file->previous = state.output->digest;
      record.files[*state.spec->dest_path] = *outcome.file;
      files.push_back(file_of(state, std::move(outcome.text)));
    }
  });
  const auto written = lifetime_.guard(std::bind_front(&TemplateSet::on_written, this, std::move(outcomes)));
  context_.owner.when_saved(lifetime_.guard([this, files = std::move(files), written]() mutable {
    context_.files().put(context_.alloc->id, std::move(files), written);
  }));
}

void TemplateSet::on_written(std::vector<RenderOutcome> outcomes, const Status& status) {
  if (!status) {
    for (const RenderOutcome& outcome : outcomes) {
      templates_[outcome.index].fault = status.error();
    }
    rewrite_ = context_.executor().after(pause_after_failed_write, [this] {
      for (TemplateState& state : templates_) {
        if (state.fault) mark_changed(state, Instant());
      }
      advance();
    });
    return end_pass();
  }
  context_.amend([&](SupplyRecord& record) {
    for (RenderOutcome& outcome : outcomes) {
      TemplateState& state = templates_[outcome.index];
      state.output = {outcome.file->digest, std::move(outcome.variables),
                      is_starting() ? context_.executor().wall_time() : Timestamp()};
      record.files[*state.spec->dest_path].written = true;
    }
  });
  end_pass();
}

void TemplateSet::end_pass() {
  is_busy_ = false;
  if (is_settled()) is_anew_ = false;
  drop_unused_lookups();
  // Before the next pass, so that a stream of changes cannot keep the task from hearing of any.
  changed_();
  advance();
}

void TemplateSet::take_lookups(TemplateState& state, const RenderOutcome& outcome) {
  // A pass that was cut short says nothing of the lookups beyond, and to drop one of Vault's would give up
  // its lease.
  const std::set<tmpl::Query> before = state.queries;
  std::erase_if(state.queries, [&](const tmpl::Query& query) { return outcome.file || !is_to_vault(query); });
  state.missing.clear();
  bool may_know_more = state.first_change.has_value();
  for (const auto& [query, label, missing] : outcome.lookups) {
    const auto [lookup, is_new] = lookups_.try_emplace(query, LookupState{label});
    if (is_new) subscriptions_[query] = feed_(query, std::bind_front(&TemplateSet::on_answer, this, query));
    // Another template's lookup may have an answer that came after this pass began.
    const bool is_new_here = !before.contains(query);
    state.queries.insert(query);
    if (missing && is_new_here && !lookup->second.is_pending())
      mark_changed(state, context_.executor().now());
    if (missing) state.missing.insert(query);
    may_know_more = may_know_more || lookup->second.is_pending() || (missing && is_new_here);
  }
  if (!state.is_wanted && (state.missing.empty() || !may_know_more)) state.is_decided = true;
}

void TemplateSet::on_answer(const tmpl::Query& query, const Result<Ref<tmpl::Answer>>& answer) {
  LookupState& lookup = lookups_.at(query);
  const bool is_news = answer ? !lookup.answer || *lookup.answer != **answer : lookup.is_pending();
  if (answer) lookup.answer = *answer;
  lookup.failure = answer ? std::nullopt : std::optional(answer.error());
  for (TemplateState& state : templates_) {
    if (!is_news || !state.queries.contains(query)) continue;
    mark_changed(state, context_.executor().now());
    // Not during a pass, or a stream of changes could keep the task from ever starting.
    if (is_starting() && !is_busy_) state.is_decided = false;
  }
  advance_soon();
}

void TemplateSet::drop_unused_lookups() {
  for (TemplateState& state : templates_) {
    if (state.is_final()) state.queries.clear();
  }
  const auto is_unused = [this](const auto& entry) {
    return std::ranges::none_of(
        templates_, [&](const TemplateState& state) { return state.queries.contains(entry.first); });
  };
  std::erase_if(subscriptions_, is_unused);
  std::erase_if(lookups_, is_unused);
}

// A fault that keeps the task from starting is told by the start that fails.
void TemplateSet::tell_trouble() {
  std::optional<std::pair<TaskEvent, Error>> worst;
  for (const TemplateState& state : templates_) {
    const std::optional<TemplateTrouble> trouble = trouble_of(state, lookups_);
    if (!trouble || (trouble->is_fault && !state.output)) continue;
    const std::string& destination = *state.spec->dest_path;
    const std::string& what = trouble->what.message;
    const TaskEvent event = trouble->is_fault
                                ? events::template_outdated(destination, what)
                                : events::template_lacks(destination, what, state.output.has_value());
    if (!worst || !state.output) worst = {event, trouble->what};
    if (!state.output) break;
  }
  worst ? trouble_.raise(worst->first, worst->second) : trouble_.clear();
}

}  // namespace berth::client
