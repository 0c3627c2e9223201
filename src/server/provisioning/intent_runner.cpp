#include "server/provisioning/intent_runner.hpp"

#include <ranges>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "model/csi_volume_rules.hpp"
#include "server/edit.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/errands.hpp"
#include "server/provisioning/homes.hpp"
#include "server/provisioning/revision.hpp"
#include "server/recovery/doubts.hpp"

namespace berth::server {
namespace {

// A plugin that keeps failing is reported before the request's time is up.
constexpr int failures_to_sit_out = 5;

bool has_intent(const Ref<CsiVolume>& volume) {
  return volume && volume->intent != VolumeIntent::none;
}

}  // namespace

IntentRunner::IntentRunner(const Context& context, ControllerCalls& calls)
    : context_(context),
      calls_(calls),
      controllers_(calls.watch([this](const std::string& plugin_id) { note_controllers(plugin_id); })) {}

void IntentRunner::resume() {
  for (const auto& [key, volume] : context_.state().table<CsiVolume>().rows()) {
    if (has_intent(volume)) work_.try_emplace(key);
  }
  advance_soon();
}

void IntentRunner::observe(const store::ChangeSet& changes) {
  for (const store::Change<CsiVolume>& change : changes.of<CsiVolume>()) {
    if (has_intent(change.after)) work_.try_emplace(change.key);
  }
  const bool is_concerned = !changes.of<CsiVolume>().empty() || !changes.of<CsiPlugin>().empty() ||
                            !changes.of<CsiAttachment>().empty() || may_end_doubts(context_.state(), changes);
  if (is_concerned && !work_.empty()) advance_soon();
}

void IntentRunner::hurry(const std::string& key) {
  Work& work = work_[key];
  work.is_paused = false;
  work.pause = {};
  work.failures = 0;
  advance_soon();
}

void IntentRunner::await(const std::string& key, StringMap secrets, Done done) {
  if (!has_intent(context_.state().find<CsiVolume>(key))) return done({});
  hurry(key);
  Work& work = work_.at(key);
  work.secrets = std::move(secrets);
  const uint64_t id = ++last_waiter_;
  Subscription timeout = context_.executor.after(request_patience, [this, key, id] {
    work_.at(key).waiters.extract(id).mapped().done(still_working(key));
  });
  work.waiters.emplace(id, Waiter{std::move(done), std::move(timeout)});
}

void IntentRunner::advance_soon() {
  if (std::exchange(advance_is_due_, true)) return;
  context_.executor.post(lifetime_.guard([this] {
    advance_is_due_ = false;
    const auto keys = std::views::keys(work_);
    for (const std::string& key : std::vector(keys.begin(), keys.end())) {
      advance(key);
    }
  }));
}

void IntentRunner::advance(const std::string& key) {
  const Ref<CsiVolume> volume = context_.state().find<CsiVolume>(key);
  Work& work = work_.at(key);
  if (!has_intent(volume)) {
    answer_all(key, make_error(ErrorKind::conflict, "the work on the volume was called off meanwhile"));
    if (!work.is_calling) work_.erase(key);
    return;
  }
  if (work.is_calling || work.is_paused) return;
  work.is_calling = true;
  const std::string subject = turn_subject(*volume);
  calls_.disk_turns().take(
      subject, lifetime_.guard([this, key, subject](const Turns::Turn& turn) { call(key, subject, turn); }));
}

void IntentRunner::call(const std::string& key, const std::string& subject, const Turns::Turn& turn) {
  const store::State& state = context_.state();
  const Ref<CsiVolume> stored = state.find<CsiVolume>(key);
  Work& work = work_.at(key);
  work.is_calling = false;
  if (!has_intent(stored) || turn_subject(*stored) != subject) return advance_soon();
  CsiVolume volume = *stored;
  Status ready = check_ready_for_call(state, volume);
  if (ready) ready = check_intent_after_restore(state, volume);
  // It has no node yet if it was admitted while no instance of the plugin was ready.
  if (ready && home_of(volume).empty()) ready = settle_home(state, volume);
  if (!ready) return note_hindrance(*stored, ready.error());
  const Result<Controller> controller =
      controller_at(calls_, destination_of(state, volume), volume.unanswered_by);
  if (!controller) return note_hindrance(*stored, controller.error());

  work.is_calling = true;
  work.instance = controller->instance;
  volume.unanswered_by = controller->instance;
  volume.setback.next_retry.reset();
  {
    Edit edit(context_);
    edit.put(volume);
    edit.commit();
  }
  volume.secrets = merged(volume.secrets, work.secrets);
  const Attempt attempt{call_for(volume, controller->info), stored->unanswered_by};
  controller->calls->call(
      attempt.call, call_deadline,
      lifetime_.guard([this, stored, attempt, turn, keep_open = controller->calls](
                          const csi::Outcome<csi::Reply>& outcome) { record(*stored, attempt, outcome); }));
}

void IntentRunner::note_hindrance(const CsiVolume& volume, const Error& why) {
  if (volume.setback.error == why.message) return;
  CsiVolume noted = volume;
  noted.setback.error = why.message;
  noted.setback.next_retry.reset();
  Edit edit(context_);
  edit.put(std::move(noted));
  edit.commit();
}

void IntentRunner::record(const CsiVolume& asked, Attempt attempt, const csi::Outcome<csi::Reply>& outcome) {
  const std::string key = store::key_of(asked);
  const Ref<CsiVolume> stored = latest_of(context_.state(), asked);
  Work& work = work_.at(key);
  work.is_calling = false;
  advance_soon();
  if (!has_intent(stored)) return;

  attempt.number = work.failures + 1;
  attempt.is_awaited = !work.waiters.empty();
  const Verdict verdict = judge(context_.state(), *stored, attempt, outcome);
  keep(stored, verdict);
  work.failures = outcome ? 0 : attempt.number;
  work.is_paused = verdict.pause != Duration::zero();
  if (work.is_paused && verdict.pause) {
    work.pause = context_.executor.after(*verdict.pause, [this, key] {
      work_.at(key).is_paused = false;
      advance(key);
    });
  }
  if (verdict.answer) {
    if (!*verdict.answer && !attempt.is_awaited)
      log::warn("{}: {}", mention(asked), verdict.answer->error().message);
    work.secrets.clear();
    answer_all(key, *verdict.answer);
  } else if (work.failures >= failures_to_sit_out && csi::is_definite(outcome.failure())) {
    answer_all(key, still_working(key));
  }
}

void IntentRunner::keep(const Ref<CsiVolume>& stored, const Verdict& verdict) {
  Edit edit(context_);
  if (!verdict.volume) {
    edit.erase(stored);
    return edit.commit();
  }
  CsiVolume volume = *verdict.volume;
  if (verdict.pause > Duration::zero()) volume.setback.next_retry = edit.now() + *verdict.pause;
  if (volume.capacity != stored->capacity) share_capacity(edit, volume);
  edit.put(std::move(volume));
  edit.commit();
}

void IntentRunner::answer_all(const std::string& key, const Status& outcome) {
  for (const auto& [id, waiter] : std::exchange(work_.at(key).waiters, {})) {
    waiter.done(outcome);
  }
}

Error IntentRunner::still_working(const std::string& key) const {
  const Ref<CsiVolume> volume = context_.state().find<CsiVolume>(key);
  if (!has_intent(volume)) return make_error(ErrorKind::conflict, "the volume was deregistered meanwhile");
  const std::string& error = volume->setback.error;
  return make_error(ErrorKind::unavailable,
                    "{} is not yet {}: {}\nThe work goes on, and `berth volume status` shows how it stands.",
                    mention(*volume), participle_of(volume->intent),
                    error.empty() ? "the plugin has not answered" : error);
}

void IntentRunner::note_controllers(const std::string& plugin_id) {
  for (auto& [key, work] : work_) {
    const Ref<CsiVolume> volume = context_.state().find<CsiVolume>(key);
    if (!volume || volume->plugin_id != plugin_id || !work.is_paused) continue;
    const auto controller =
        controller_at(calls_, destination_of(context_.state(), *volume), volume->unanswered_by);
    if (!controller || controller->instance != work.instance) hurry(key);
  }
  advance_soon();
}

}  // namespace berth::server
