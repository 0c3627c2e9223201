#include "client/lease/lease_keeper.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "volumes/lease_rules.hpp"

namespace berth::client {
namespace {

// Beside those of the allocations, for the next agent.
constexpr const char* node_lease_name = "node";
constexpr Duration longest_lease_sleep = 1s;
constexpr int vouch_retries_per_lease = 20;

}  // namespace

LeaseKeeper::LeaseKeeper(const Dependencies& dependencies, LocalStore& store, bool is_beside_server,
                         Callbacks callbacks)
    : dependencies_(dependencies),
      files_(dependencies.peers != nullptr ? dependencies.lease_files : nullptr),
      store_(store),
      is_beside_server_(is_beside_server),
      callbacks_(std::move(callbacks)),
      probes_(dependencies, [this] { review_soon(); }) {}

void LeaseKeeper::restore() {
  if (!is_enabled()) return;
  stored_offer_ = store_.lease().offer;
  // A deadline of a later epoch outran the record, which may lack what was forfeited before that epoch.
  const std::optional<LeaseDeadline> deadline = files_->read(node_lease_name);
  if (deadline && deadline->epoch == offer().epoch && !store_.lease().is_lost) until_ = deadline->ends_at;
  review_soon();
}

void LeaseKeeper::follow(const Allocation& alloc) {
  if (!is_enabled() || !volumes::has_exclusive_volume(alloc)) return;
  written_.try_emplace(alloc.id);
  review_soon();
}

void LeaseKeeper::forget(const std::string& alloc_id) {
  if (written_.erase(alloc_id) == 0) return;
  if (files_->take_freeze(alloc_id)) ++tally_.freezes;
  files_->remove(alloc_id);
  HeldLease held = store_.lease();
  if (std::erase(held.forfeited, alloc_id) > 0) store_.save_lease(std::move(held));
  review_soon();
}

void LeaseKeeper::assign(const protocol::Assignments& assignments) {
  if (!is_enabled()) return;
  HeldLease held = store_.lease();
  if (assignments.lease || assignments.complete) held.offer = assignments.lease;
  if (assignments.complete) {
    held.is_lost = false;
    reported_.reset();
    review_soon();
  }
  for (const auto& [id, written] : written_) {
    if (!is_forfeited(id) && callbacks_.is_revoked(id)) held.forfeited.push_back(id);
  }
  // A server that was restored cannot know whether the node was fenced once its lease had run out.
  const bool is_lease_forgotten = assignments.complete && !assignments.lease && store_.lease().offer;
  for (const CsiGrant& grant : assignments.grants) {
    const bool is_in_doubt =
        grant.is_doubted || (is_lease_forgotten && !callbacks_.has_unwatched_runs(grant.alloc_id));
    if (is_in_doubt && standing_of(grant.alloc_id) != LeaseStanding::held &&
        std::ranges::count(held.forfeited, grant.alloc_id) == 0) {
      held.forfeited.push_back(grant.alloc_id);
    }
  }
  if (held == store_.lease()) return;

  store_.save_lease(held);
  store_.when_durable(lifetime_.guard([this, stored = held.offer] {
    stored_offer_ = stored;
    review_soon();
  }));
  round_.reset();
  until_ = volumes::until_after_accepting(until_, files_->since_boot(), offer().terms);
  if (last_answered_) extend(*last_answered_);
  has_news_ = true;
  review_soon();
}

void LeaseKeeper::try_candidates(const protocol::Candidates& candidates) {
  if (!is_enabled()) return;
  probes_.follow(candidates.peers);
  review_soon();
}

void LeaseKeeper::renew(Duration asked_at) {
  if (!is_enabled()) return;
  last_answered_ = asked_at;
  extend(asked_at);
}

void LeaseKeeper::extend(Duration asked_at) {
  if (binds_any() && files_->since_boot() >= until_) has_news_ = true;
  until_ = volumes::renewed_until(until_, asked_at, offer().terms);
  if (!written_.empty()) review_soon();
}

const LeaseOffer& LeaseKeeper::offer() const {
  static const LeaseOffer none;
  const std::optional<LeaseOffer>& held = store_.lease().offer;
  return held ? *held : none;
}

bool LeaseKeeper::binds(const std::string& alloc_id) const {
  return watches(alloc_id) && (store_.lease().is_lost || volumes::binds(offer().terms, alloc_id));
}

bool LeaseKeeper::binds_any() const {
  return std::ranges::any_of(written_, [this](const auto& entry) { return binds(entry.first); });
}

bool LeaseKeeper::is_forfeited(const std::string& alloc_id) const {
  return std::ranges::count(store_.lease().forfeited, alloc_id) > 0;
}

LeaseStanding LeaseKeeper::standing_of(const std::string& alloc_id) const {
  if (is_forfeited(alloc_id)) return LeaseStanding::forfeited;
  if (!binds(alloc_id) || files_->since_boot() < until_) return LeaseStanding::held;
  return has_given_up_ ? LeaseStanding::given_up : LeaseStanding::lapsed;
}

LeaseTally LeaseKeeper::tally() const {
  LeaseTally tally = tally_;
  if (binds_any()) tally.time_left = std::max<Duration>(until_ - files_->since_boot(), 0s);
  return tally;
}

Result<std::string> LeaseKeeper::file_for_start(const std::string& alloc_id) {
  if (is_forfeited(alloc_id)) return failure("its volumes have been taken from this node");
  if (const Status written = write_file(alloc_id); !written) return written.error();
  return files_->path_of(alloc_id);
}

void LeaseKeeper::review_soon() {
  if (std::exchange(is_review_due_, true)) return;
  dependencies_.executor.post(lifetime_.guard([this] {
    is_review_due_ = false;
    review();
  }));
}

void LeaseKeeper::review() {
  const Duration now = files_->since_boot();
  if (!std::exchange(has_swept_, true)) {
    // Nobody has had the chance to renew it yet.
    if (now >= until_) stop_at_ = now + volumes::time_to_look_for_renewal(offer().terms);
    for (const std::string& name : files_->names()) {
      if (name != node_lease_name && !watches(name)) files_->remove(name);
    }
  }
  follow_clock(now);
  ask_vouchers(now);
  if (write_files() && stored_offer_ == store_.lease().offer) accepted_ = offer().terms.serial;
  report();

  // A callback may end an allocation.
  const auto keys = std::views::keys(written_);
  const bool has_news = std::exchange(has_news_, false);
  for (const std::string& id : std::vector<std::string>(keys.begin(), keys.end())) {
    if (files_->take_freeze(id)) {
      ++tally_.freezes;
      log::warn("client: the shims of allocation {} froze it, as the node's lease had run out", short_id(id));
      callbacks_.was_frozen(id);
    }
    if (has_news) callbacks_.changed(id);
  }

  timer_ = {};
  if (written_.empty() ||
      (!binds_any() && !has_write_failed_ && (!reported_ || reported_->unwatched.empty())))
    return;
  Duration sleep =
      std::clamp<Duration>(offer().terms.length / vouch_retries_per_lease, 50ms, longest_lease_sleep);
  if (const Duration due = stop_at_.value_or(until_); due > now) sleep = std::min(sleep, due - now);
  timer_ = dependencies_.executor.after(sleep, [this] { review(); });
}

void LeaseKeeper::follow_clock(Duration now) {
  if (now < until_ || !binds_any()) {
    stop_at_.reset();
    if (std::exchange(has_given_up_, false) && now < until_)
      log::info("client: the node has its lease again");
    return;
  }
  if (!stop_at_) stop_at_ = volumes::time_to_stop(until_, now, offer().terms);
  if (now < *stop_at_ || std::exchange(has_given_up_, true)) return;
  has_news_ = true;
  for (const auto& [id, written] : written_) {
    if (!binds(id) || !callbacks_.has_runs(id)) continue;
    ++tally_.self_stops;
    log::warn(
        "client: neither a server nor the vouchers have renewed the node's lease, so allocation {} stops",
        short_id(id));
  }
}

void LeaseKeeper::ask_vouchers(Duration now) {
  const LeaseTerms& terms = offer().terms;
  if (round_ || now < next_round_ || terms.vouchers.empty() || !binds_any()) return;
  if (!volumes::needs_vouching(until_, now, terms)) return;
  next_round_ = now + (terms.length / vouch_retries_per_lease);
  round_ =
      std::make_unique<VouchRound>(dependencies_, store_.identity(), offer(), [this, now](bool is_vouched) {
        round_.reset();
        if (!is_vouched) return;
        ++tally_.vouched_renewals;
        extend(now);
      });
}

Status LeaseKeeper::write_file(const std::string& alloc_id) {
  LeaseDeadline deadline;
  if (binds(alloc_id)) deadline = {offer().epoch, until_, volumes::time_to_freeze(until_, offer().terms)};
  std::optional<LeaseDeadline>& written = written_.at(alloc_id);
  if (written == deadline) return {};
  Status status = files_->write(alloc_id, deadline);
  if (status) written = deadline;
  return status;
}

// Whether every shim is held to the present terms. The file of a forfeited allocation is never renewed.
bool LeaseKeeper::write_files() {
  Status all;
  const LeaseDeadline for_node{offer().epoch, until_};
  if (binds_any() && written_for_node_ != for_node) {
    all = files_->write(node_lease_name, for_node);
    if (all) written_for_node_ = for_node;
  }
  for (const auto& [id, written] : written_) {
    if (const Status one = is_forfeited(id) ? Status() : write_file(id); !one) all = one;
  }
  if (!std::exchange(has_write_failed_, !all) && !all)
    log::error("client: cannot pass the node's lease on to its tasks: {}", all.error().message);
  return all.ok();
}

void LeaseKeeper::report() {
  protocol::LeaseReport report{.accepted = accepted_,
                               .is_beside_server = is_beside_server_,
                               .reachable = probes_.found(true),
                               .unreachable = probes_.found(false)};
  for (const auto& [id, written] : written_) {
    if (callbacks_.has_unwatched_runs(id)) report.unwatched.push_back(id);
  }
  if (std::exchange(reported_, report) != report) callbacks_.report(report);
}

}  // namespace berth::client
