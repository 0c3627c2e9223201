#pragma once

#include <functional>
#include <vector>

#include "server/secrets/root_keys.hpp"
#include "server/slices.hpp"

namespace berth::server {

// Rotates and collects root keys on time, moves records to the active key, and makes key pairs.
class Keyring {
 public:
  using Done = std::function<void(Status)>;

  // `storage` is null for a shared log, which never held secrets in the clear.
  Keyring(const Context& context, Storage* storage);

  // At start-up and after a rollback.
  void resume();
  void observe(const store::ChangeSet& changes);

  // `done` runs, perhaps at once, while the state has an active key, and it and the prepublished ones can
  // sign.
  void when_able_to_sign(Done done);

 private:
  void schedule();
  void tend();
  bool reseal_some();
  void scrub_if_due();
  void make_key_pairs();
  void finish_key_pairs(const Status& outcome);

  const Context& context_;
  Storage* storage_;
  SlicedWork resealing_;
  std::vector<Resealing> to_reseal_;
  bool resealing_undone_ = false;  // It then waits for the next round, or a full disk would keep it spinning.
  bool scrubbing_ = false;
  std::vector<Done> awaiting_pairs_;  // A pair is being made for as long as there are any.
  Instant next_round_;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::server
