#include "server/secrets/keyring.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace berth::server {
namespace {

constexpr size_t resealings_per_step = 32;
constexpr Duration longest_pause_after_rollback = 1min;

Ref<RootKey> key_without_pair(const store::State& state) {
  for (const auto& [id, key] : state.table<RootKey>().rows()) {
    if (!can_sign(*key) && (key->state == KeyState::active || key->state == KeyState::prepublished))
      return key;
  }
  return nullptr;
}

Ref<store::Cluster> cluster_to_scrub(const store::State& state) {
  const Ref<store::Cluster> cluster = state.find<store::Cluster>(key_of(store::Cluster{}));
  return cluster && !cluster->scrubbed ? cluster : nullptr;
}

}  // namespace

Keyring::Keyring(const Context& context, Storage* storage)
    : context_(context),
      storage_(storage),
      resealing_(context.executor, [this] { return reseal_some(); }),
      next_round_(context.executor.now()) {}

// No root key can be stored while the wrapping key's file is out of reach, and every failed commit pauses all
// controllers. To try again as soon as they are back would keep them from ever storing anything.
void Keyring::resume() {
  const Instant now = context_.executor.now();
  if (next_round_ <= now) return tend();
  next_round_ = std::min(next_round_, now + longest_pause_after_rollback);
  timer_ = context_.executor.after(next_round_ - now, [this] { tend(); });
}

void Keyring::observe(const store::ChangeSet& changes) {
  if (changes.of<RootKey>().empty()) return;
  resealing_.wake();
  schedule();
}

void Keyring::schedule() {
  Duration delay = next_round_ - context_.executor.now();
  if (const std::optional<Timestamp> due = next_publication(context_.state())) {
    delay = std::min(delay, *due - context_.executor.wall_time());
  }
  timer_ = context_.executor.after(std::max(delay, Duration()), [this] { tend(); });
}

void Keyring::tend() {
  Edit edit(context_);
  tend_keys(edit);
  edit.commit();
  resealing_undone_ = false;
  resealing_.wake();
  next_round_ =
      saturating_add(context_.executor.now(), std::max<Duration>(context_.settings.keyring.interval, 1s));
  schedule();
}

// The list only saves looking: it is made again from the state until that shows nothing left.
bool Keyring::reseal_some() {
  if (resealing_undone_) return false;
  if (to_reseal_.empty()) to_reseal_ = due_resealings(context_.state());
  const bool finished = to_reseal_.empty();
  Edit edit(context_);
  if (finished) finish_rekeying(edit);
  for (size_t done = 0; done < resealings_per_step && !to_reseal_.empty(); ++done) {
    to_reseal_.back()(edit);
    to_reseal_.pop_back();
  }
  edit.commit();
  context_.store.when_durable(
      lifetime_.guard([this](const Status& durable) { resealing_undone_ |= !durable.ok(); }));
  if (finished) scrub_if_due();
  return !finished;
}

// Storage may keep the plain text of a record that was replaced, or deleted long ago.
void Keyring::scrub_if_due() {
  if (scrubbing_ || storage_ == nullptr || !cluster_to_scrub(context_.state())) return;
  scrubbing_ = true;
  const auto record = lifetime_.guard([this](const Status& scrubbed) {
    scrubbing_ = false;
    if (!scrubbed) {
      return log::warn("secrets from before the upgrade may remain on disk until this succeeds: {}",
                       scrubbed.error().message);
    }
    Edit edit(context_);
    store::Cluster cluster = *cluster_to_scrub(edit.state());
    cluster.scrubbed = true;
    edit.put(std::move(cluster));
    edit.commit();
  });
  context_.store.when_durable(lifetime_.guard([this, record](const Status& durable) {
    scrubbing_ = durable.ok();
    if (durable) storage_->scrub(record);
  }));
}

void Keyring::when_able_to_sign(Done done) {
  if (active_key(context_.state()) && !key_without_pair(context_.state())) return done({});
  awaiting_pairs_.push_back(std::move(done));
  if (awaiting_pairs_.size() == 1) make_key_pairs();
}

void Keyring::make_key_pairs() {
  const auto store_pair = [this](const Result<KeyPair>& pair) {
    if (!pair) return finish_key_pairs(pair.error());
    Edit edit(context_);
    ensure_active_key(edit);
    if (const Ref<RootKey> lacking = key_without_pair(edit.state())) {
      RootKey key = *lacking;
      key.private_key.data = pair->private_key;
      key.modulus.data = pair->modulus;
      key.exponent.data = pair->exponent;
      edit.put(std::move(key));
    }
    edit.commit();
    key_without_pair(context_.state()) ? make_key_pairs() : finish_key_pairs({});
  };
  compute(
      context_.executor, [crypto = context_.crypto] { return crypto->new_key_pair(); },
      lifetime_.guard(store_pair));
}

void Keyring::finish_key_pairs(const Status& outcome) {
  for (const Done& done : std::exchange(awaiting_pairs_, {})) {
    done(outcome);
  }
}

}  // namespace berth::server
