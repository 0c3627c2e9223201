#include "consul/presence.hpp"

#include <utility>

#include "base/log.hpp"

namespace berth::consul {
namespace {

constexpr Duration pause_while_present = 3s;
constexpr Duration pause_while_absent = 2s;
constexpr Duration tolerated_absence = 5s;

}  // namespace

Presence::Presence(Executor& executor, const Api& api, Changed changed)
    : executor_(executor), api_(api), changed_(std::move(changed)) {
  // Not at once: the rest of the agent's start would use up the call's time.
  step_ = executor_.after(0s, [this] { ask(); });
}

void Presence::ask() {
  step_ = api_.get<RawJson>("/v1/agent/self", [this](const Result<RawJson>& self) {
    on_answer(self ? read_fingerprint(self->text) : self.error());
  });
}

void Presence::on_answer(const Result<Fingerprint>& answer) {
  step_ = executor_.after(answer ? pause_while_present : pause_while_absent, [this] { ask(); });
  if (!answer) return on_failure(answer.error());
  failing_since_.reset();
  reported_failure_.reset();
  if (known_ == *answer) return;
  if (!known_)
    log::info("consul: found {}.{} at {}", answer->version.major, answer->version.minor, api_.address());
  known_ = *answer;
  changed_(answer);
}

void Presence::on_failure(const Error& error) {
  if (!failing_since_) failing_since_ = executor_.now();
  const bool may_return_soon = known_ && executor_.now() - *failing_since_ < tolerated_absence;
  if (may_return_soon || reported_failure_ == error) return;
  reported_failure_ = error;

  Error explained = error.within("cannot use the Consul agent at " + api_.address());
  if (error.kind == ErrorKind::forbidden) explained.message += "; the token needs agent:read";
  // Many machines have no Consul, and need none.
  if (!known_ && error.kind == ErrorKind::unavailable) {
    log::info("consul: {}", explained.message);
  } else {
    log::warn("consul: {}", explained.message);
  }
  known_.reset();
  changed_(explained);
}

}  // namespace berth::consul
