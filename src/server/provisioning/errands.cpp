#include "server/provisioning/errands.hpp"

#include "server/provisioning/disks.hpp"
#include "server/provisioning/intents.hpp"
#include "volumes/retry.hpp"

namespace berth::server {
namespace {

constexpr Duration controller_poll = 250ms;
constexpr Duration plugin_patience = 20s;
constexpr int most_answered_failures = 4;

csi::Failure not_sent(std::string why) {
  return {csi::Code::unavailable, std::move(why), csi::Reach::not_sent};
}

}  // namespace

uint64_t Errands::run(Terms terms, csi::Call call, csi::Plugin::Done done) {
  const uint64_t id = ++last_id_;
  Subscription timeout = context_.executor.after(terms.until - context_.executor.now(), [this, id] {
    const Errand errand = std::move(errands_.extract(id).mapped());
    errand.done(errand.latest);
  });
  errands_.emplace(id, Errand{.terms = std::move(terms),
                              .call = std::move(call),
                              .done = std::move(done),
                              .latest = not_sent("an earlier call about the disk has not ended"),
                              .timeout = std::move(timeout)});
  begin_attempt(id);
  return id;
}

void Errands::begin_attempt(uint64_t id) {
  const std::string& subject = errands_.at(id).terms.turn;
  if (subject.empty()) return call(id, nullptr);
  calls_.disk_turns().take(subject, lifetime_.guard([this, id](const Turns::Turn& turn) { call(id, turn); }));
}

void Errands::call(uint64_t id, const Turns::Turn& turn) {
  if (!errands_.contains(id)) return;
  Errand& errand = errands_.at(id);
  const Result<Controller> controller = controller_at(calls_, errand.terms.destination, errand.unanswered_by);
  if (!controller) {
    errand.latest = not_sent(controller.error().message);
    errand.pause = context_.executor.after(controller_poll, [this, id] { begin_attempt(id); });
    return;
  }
  errand.latest = {csi::Code::deadline_exceeded, "the plugin is still working on it", csi::Reach::unanswered};
  errand.unanswered_by = controller->instance;
  controller->calls->call(
      errand.call, call_deadline,
      lifetime_.guard([this, id, turn, keep_open = controller->calls](
                          const csi::Outcome<csi::Reply>& outcome) { record(id, outcome); }));
}

void Errands::record(uint64_t id, const csi::Outcome<csi::Reply>& outcome) {
  if (!errands_.contains(id)) return;
  Errand& errand = errands_.at(id);
  if (outcome) return errands_.extract(id).mapped().done(outcome);

  const csi::Failure& failure = errand.latest = outcome.failure();
  const auto pause = volumes::pause_after(failure, ++errand.failures, volumes::Direction::taking);
  // From a listing, ABORTED means that its token is no good.
  const bool is_final =
      csi::is_definite(failure) || (failure.reach == csi::Reach::answered && errand.terms.turn.empty());
  if (!pause || is_refusal(failure) || (is_final && errand.failures >= most_answered_failures)) {
    return errands_.extract(id).mapped().done(outcome);
  }
  if (csi::is_definite(failure)) errand.unanswered_by.clear();
  errand.pause = context_.executor.after(*pause, [this, id] { begin_attempt(id); });
}

void Errands::wait_until(std::vector<store::Topic> topics, Duration longest, std::function<bool()> is_met,
                         std::function<void()> then) {
  const uint64_t id = ++last_id_;
  Subscription timeout = context_.executor.after(longest, [this, id] { waits_.extract(id).mapped().then(); });
  waits_.emplace(id, Wait{std::move(topics), std::move(is_met), std::move(then), std::move(timeout)});
  check(id);
}

void Errands::check(uint64_t id) {
  if (!waits_.contains(id)) return;
  Wait& wait = waits_.at(id);
  if (wait.is_met()) return waits_.extract(id).mapped().then();
  // A watch runs inside a commit, where no other may begin.
  wait.watch = context_.store.watches().add(
      wait.topics, [this, id] { context_.executor.post(lifetime_.guard([this, id] { check(id); })); });
}

void Errands::wait_for_plugin(const std::string& plugin_id, std::function<void()> then) {
  const auto has_spoken = [this, plugin_id] {
    const Ref<CsiPlugin> plugin = context_.state().find<CsiPlugin>(plugin_id);
    return !plugin || !awaits_controller(*plugin);
  };
  wait_until({store::topic<CsiPlugin>(plugin_id)}, plugin_patience, has_spoken, std::move(then));
}

}  // namespace berth::server
