#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "client/check_status.hpp"
#include "consul/api.hpp"
#include "consul/changes.hpp"
#include "runtime/executor.hpp"

namespace berth::consul {

// By the check's ID in Consul.
using CheckOutcomes = std::map<std::string, client::CheckOutcome, std::less<>>;

// What the Consul agent holds of ours: its latest listing, with the writes since. The agent's lists cannot
// be watched, so this polls them.
class Mirror {
 public:
  // `looked` runs after each look, with the statuses of our checks.
  Mirror(Executor& executor, const Api& api, std::string id_prefix, Owner owner,
         std::function<void(const Result<CheckOutcomes>&)> looked);

  // False until the first look, and after one that failed.
  bool is_current() const { return services_listed_at_.has_value(); }
  const Holdings& holdings() const { return holdings_; }

  // The next look begins no later than this. Without effect during one, whose `looked` sets the pace.
  void look_within(Duration pause);

  // Around each write. A listing that overlaps one may be from before or after it, and is not believed.
  void begin_write(const Change& change);
  void end_write(const Change& change, const Status& outcome, const Registration& sent);

 private:
  struct ListedService;
  struct ListedCheck;

  void look();
  void list_checks(std::optional<Holdings> services);
  Holdings ours_among(const Map<ListedService>& listed) const;
  void take_services(Holdings listed);
  CheckOutcomes take_checks(const Map<ListedCheck>& listed);
  void end_look(const Result<CheckOutcomes>& outcomes);

  Executor& executor_;
  const Api& api_;
  std::string id_prefix_;
  Owner owner_;
  std::function<void(const Result<CheckOutcomes>&)> looked_;

  Holdings holdings_;
  std::optional<Instant> services_listed_at_;
  std::set<std::string> being_written_;
  std::set<std::string> written_during_look_;

  bool is_looking_ = false;
  Instant next_look_ = Instant::max();
  Subscription step_;
};

}  // namespace berth::consul
