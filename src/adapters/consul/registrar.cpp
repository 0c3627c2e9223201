#include "consul/registrar.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::consul {
namespace {

using Kind = Change::Kind;

constexpr size_t max_writes = 4;
constexpr Duration least_retry_pause = 1s;
constexpr Duration most_retry_pause = 15s;

// Between looks. A rollout may be waiting for the checks of a new service, so those are watched closely.
constexpr Duration eager_pause = 100ms;
constexpr Duration eager_time = 30s;
constexpr Duration watchful_pause = 1s;
constexpr Duration relaxed_pause = 5s;

// The entries of a map whose keys begin with `stem`.
template <class Entries>
auto with_stem(Entries& entries, std::string_view stem) {
  const auto first = entries.lower_bound(stem);
  const auto is_past = [&](const auto& entry) { return !entry.first.starts_with(stem); };
  return std::ranges::subrange(first, std::find_if(first, entries.end(), is_past));
}

// A callback may change the offers.
template <class Entries>
std::vector<std::string> keys_of(const Entries& entries) {
  std::vector<std::string> keys;
  keys.reserve(entries.size());
  for (const auto& entry : entries) {
    keys.push_back(entry.first);
  }
  return keys;
}

Error explained(const Error& error, const std::string& address) {
  if (error.kind == ErrorKind::unavailable) return error.within("no answer from Consul at " + address);
  const char* hint = error.kind == ErrorKind::forbidden ? "; the agent's token needs service:write" : "";
  return make_error(error.kind, "Consul refuses it: {}{}", error.message, hint);
}

}  // namespace

Registrar::Registrar(Executor& executor, const Api& api, std::string_view id_prefix, std::string agent)
    : executor_(executor), api_(api), id_prefix_(id_prefix), owner_{.agent = std::move(agent)} {}

void Registrar::set_consul(const Result<Fingerprint>& found) {
  absence_ = found ? std::nullopt : std::optional(found.error());
  if (found && std::exchange(version_, found->version) != found->version) rewrite_all();
  has_news_ = true;
  advance_soon();
}

void Registrar::start(const std::string& node_id) {
  owner_.id = node_id;
  rewrite_all();
  advance_soon();
}

void Registrar::offer(const std::string& alloc_id, std::vector<client::OfferedService> services,
                      Callbacks callbacks) {
  Offer& offer = offers_[alloc_id];
  if (offer.services != services) {
    rewrite(alloc_id, services);
    has_news_ = true;
    if (mirror_) mirror_->look_within(watchful_pause);
  }
  offer = {std::move(services), std::move(callbacks)};
  advance_soon();
}

void Registrar::report_script(const std::string& alloc_id, const std::string& check_id,
                              client::CheckOutcome outcome) {
  for (const auto& [id, service] : with_stem(wanted_, id_stem(id_prefix_, alloc_id))) {
    if (service.checks.contains(check_id)) scripts_.put(id, check_id, outcome);
  }
  advance_soon();
}

void Registrar::when_tidy(std::function<void()> done) {
  on_tidy_ = std::move(done);
  advance_soon();
}

void Registrar::rewrite_all() {
  for (const auto& [key, offer] : offers_) {
    rewrite(key, offer.services);
  }
}

// Whatever has changed deserves a try at once.
void Registrar::rewrite(const std::string& key, const std::vector<client::OfferedService>& services) {
  const std::string stem = id_stem(id_prefix_, key);
  Wanted fresh;
  for (const client::OfferedService& service : services) {
    Registration registration = registration_of(service, stem, owner_, version_.value_or(oldest_version));
    const std::string id = registration.id;
    fresh.emplace(id, std::move(registration));
  }
  const auto former = with_stem(wanted_, stem);
  for (const auto& [id, service] : former) {
    if (fresh.contains(id) && fresh.at(id) == service) continue;
    setbacks_.erase(id);
    if (!fresh.contains(id)) {
      changed_while_passing_.erase(id);
    } else if (mirror_ && is_in_place(service, mirror_->holdings()) && history_.all_pass(service)) {
      changed_while_passing_.insert(id);
    }
  }
  wanted_.erase(former.begin(), former.end());
  wanted_.merge(fresh);
  scripts_.keep_only(wanted_);
}

void Registrar::on_looked(const Result<CheckOutcomes>& listed) {
  look_error_ = listed ? std::nullopt : std::optional(explained(listed.error(), api_.address()));
  if (!listed) history_.forget();
  const CheckOutcomes outcomes = listed ? history_.take(*listed, wanted_, executor_.now()) : CheckOutcomes();
  mirror_->look_within(listed ? pace(outcomes) : watchful_pause);
  // One that has not been followed by another is over.
  const Instant long_ago = executor_.now() - most_retry_pause;
  std::erase_if(setbacks_, [&](const auto& entry) { return entry.second.retry_at < long_ago; });
  advance_soon();
  tell_all(outcomes);
}

Duration Registrar::pace(const CheckOutcomes& outcomes) const {
  const auto is_watched = [](const auto& entry) { return bool(entry.second.callbacks.observed); };
  if (std::ranges::none_of(offers_, is_watched)) return setbacks_.empty() ? relaxed_pause : watchful_pause;
  const auto passes = [](const auto& entry) { return entry.second.status == client::CheckStatus::passing; };
  const bool is_awaited = executor_.now() < eager_until_ && !std::ranges::all_of(outcomes, passes);
  return is_awaited ? eager_pause : watchful_pause;
}

void Registrar::advance_soon() {
  advancing_ = executor_.after(0s, [this] { advance(); });
}

void Registrar::advance() {
  if (owner_.id.empty()) return;
  if (version_ && !mirror_) {
    mirror_.emplace(executor_, api_, id_prefix_, owner_, std::bind_front(&Registrar::on_looked, this));
  }
  if (mirror_ && mirror_->is_current()) {
    for (const Change& change : changes_between(wanted_, mirror_->holdings())) {
      if (may_write(change.service_id)) apply(change);
    }
    for (const Change& change : scripts_.unsent(wanted_, mirror_->holdings())) {
      if (may_write(change.service_id)) apply(change);
    }
  }
  // Otherwise each look tells.
  if (!mirror_ && absence_ && std::exchange(has_news_, false)) tell_all({});
  tell_of_withdrawals();
}

bool Registrar::may_write(const std::string& service_id) const {
  const auto setback = setbacks_.find(service_id);
  const bool must_wait = setback != setbacks_.end() && executor_.now() < setback->second.retry_at;
  return writes_.size() < max_writes && !writes_.contains(service_id) && !must_wait;
}

void Registrar::apply(const Change& change) {
  Request request = request_for(change);
  Registration sent = change.kind == Kind::register_service ? wanted_.at(change.service_id) : Registration();
  mirror_->begin_write(change);
  writes_[change.service_id] = api_.put(
      std::move(request.target), std::move(request.body),
      [this, change, sent = std::move(sent)](const Status& outcome) {
        const bool is_removal = change.kind == Kind::remove_service || change.kind == Kind::remove_check;
        const bool was_gone = is_removal && !outcome && outcome.error().kind == ErrorKind::not_found;
        on_written(change, was_gone ? Status() : outcome, sent);
      });
}

Request Registrar::request_for(const Change& change) {
  switch (change.kind) {
    case Kind::remove_service:
      return {.target = "/v1/agent/service/deregister/" + percent_encode(change.service_id)};
    case Kind::register_service:
      return {.target = "/v1/agent/service/register", .body = request_body(to_send(change.service_id))};
    case Kind::remove_check:
      return {.target = "/v1/agent/check/deregister/" + percent_encode(change.check_id)};
    case Kind::report_script:
      break;
  }
  const CheckDefinition& check = wanted_.at(change.service_id).checks.at(change.check_id);
  return {.target = "/v1/agent/check/update/" + check.check_id, .body = scripts_.take(change)};
}

// An update in place reaches every instance at once. If its new checks began as critical, the service would
// have no instance until Consul had run them.
Registration Registrar::to_send(const std::string& service_id) const {
  Registration registration = wanted_.at(service_id);
  if (!changed_while_passing_.contains(service_id)) return registration;
  for (auto& [offered_id, check] : registration.checks) {
    if (check.status.empty()) check.status = to_string(client::CheckStatus::passing);
  }
  return registration;
}

void Registrar::on_written(const Change& change, const Status& outcome, const Registration& sent) {
  const auto finished = writes_.extract(change.service_id);  // Its callback owns the arguments.
  mirror_->end_write(change, outcome, sent);
  advance_soon();
  if (outcome) {
    setbacks_.erase(change.service_id);
  } else if (change.kind != Kind::register_service || wanted_.contains(change.service_id)) {
    note_setback(change, outcome.error());
  }
  if (!outcome || change.kind == Kind::register_service) scripts_.send_again(change.service_id);
  if (change.kind != Kind::register_service) return;

  const auto wanted = wanted_.find(change.service_id);
  const bool has_changed_again = outcome && wanted != wanted_.end() && wanted->second != sent;
  if (!has_changed_again) changed_while_passing_.erase(change.service_id);
  if (outcome && !sent.left_out.empty()) {
    log::warn("consul: service {} is registered without some options: {}", quote(sent.name),
              join(sent.left_out, ", "));
  }
  if (outcome && !sent.checks.empty()) {
    eager_until_ = executor_.now() + eager_time;
    mirror_->look_within(eager_pause);
  }
  for (const std::string& key : keys_of(offers_)) {
    if (change.service_id.starts_with(id_stem(id_prefix_, key))) tell(key, {});
  }
}

void Registrar::note_setback(const Change& change, const Error& error) {
  Setback& setback = setbacks_[change.service_id];
  const Error before = std::exchange(setback.error, explained(error, api_.address()));
  if (before != setback.error) log::warn("consul: service {}: {}", change.service_id, setback.error.message);
  const bool is_refused = error.kind != ErrorKind::unavailable;
  setback.pause = std::clamp(is_refused ? setback.pause * 2 : 0s, least_retry_pause, most_retry_pause);
  setback.retry_at = executor_.now() + setback.pause;
  mirror_->look_within(least_retry_pause);
}

// Waiting for a Consul that has gone would help nobody.
bool Registrar::is_tidy(std::string_view stem) const {
  if (absence_) return true;
  if (!mirror_ || !mirror_->is_current()) return false;
  return std::ranges::all_of(with_stem(mirror_->holdings(), stem),
                             [&](const auto& entry) { return wanted_.contains(entry.first); });
}

void Registrar::tell_of_withdrawals() {
  for (const std::string& key : keys_of(offers_)) {
    Offer& offer = offers_.at(key);
    const bool is_spent = offer.services.empty();
    if ((!is_spent && !offer.callbacks.withdrawn) || !is_tidy(id_stem(id_prefix_, key))) continue;
    const auto withdrawn = std::exchange(offer.callbacks.withdrawn, nullptr);
    if (is_spent) offers_.erase(key);
    if (withdrawn) withdrawn();
  }
  if (on_tidy_ && is_tidy(id_prefix_)) std::exchange(on_tidy_, nullptr)();
}

std::optional<Status> Registrar::standing_of(const std::string& service_id) const {
  const bool is_reachable = mirror_ && mirror_->is_current();
  if (absence_ && !is_reachable) return *absence_;
  if (mirror_ && is_in_place(wanted_.at(service_id), mirror_->holdings())) {
    return is_reachable ? std::optional(Status()) : std::nullopt;
  }
  if (look_error_) return *look_error_;
  const auto setback = setbacks_.find(service_id);
  return setback != setbacks_.end() ? std::optional<Status>(setback->second.error) : std::nullopt;
}

void Registrar::tell(const std::string& key, const CheckOutcomes& outcomes) {
  const Offer& offer = offers_.at(key);
  if (!offer.callbacks.observed) return;
  const std::string stem = id_stem(id_prefix_, key);
  client::RegistryReport seen;
  for (const client::OfferedService& service : offer.services) {
    const std::string id = registration_id(stem, service.id);
    if (const std::optional<Status> standing = standing_of(id)) seen.services[service.id] = *standing;
    for (const auto& [offered_id, check] : wanted_.at(id).checks) {
      const auto found = outcomes.find(check.check_id);
      if (found != outcomes.end()) seen.checks[offered_id] = found->second;
    }
  }
  const auto observed = offer.callbacks.observed;
  if (!seen.services.empty() || !seen.checks.empty()) observed(seen);
}

void Registrar::tell_all(const CheckOutcomes& outcomes) {
  for (const std::string& key : keys_of(offers_)) {
    tell(key, outcomes);
  }
}

}  // namespace berth::consul
