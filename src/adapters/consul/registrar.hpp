#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/service_registry.hpp"
#include "consul/api.hpp"
#include "consul/changes.hpp"
#include "consul/check_history.hpp"
#include "consul/mirror.hpp"
#include "consul/script_results.hpp"
#include "runtime/executor.hpp"

namespace berth::consul {

// Keeps the Consul agent's services in step with those on offer. Of what it finds there, it removes only
// what has its `id_prefix` and its owner's mark.
class Registrar final : public client::ServiceRegistry {
 public:
  // `agent` is as in Owner.
  Registrar(Executor& executor, const Api& api, std::string_view id_prefix, std::string agent);

  // Nothing is sent until Consul's version is known. An error says why it cannot be used for now.
  void set_consul(const Result<Fingerprint>& found);

  // Either callback may be empty.
  void offer(const std::string& alloc_id, std::vector<client::OfferedService> services,
             Callbacks callbacks) override;
  void start(const std::string& node_id) override;
  void report_script(const std::string& alloc_id, const std::string& check_id,
                     client::CheckOutcome outcome) override;

  // `done` runs once nothing is left to remove, or Consul has gone.
  void when_tidy(std::function<void()> done);

 private:
  struct Offer {
    std::vector<client::OfferedService> services;
    Callbacks callbacks;
  };
  struct Setback {
    Error error;
    Duration pause{};
    Instant retry_at;
  };

  void rewrite_all();
  void rewrite(const std::string& key, const std::vector<client::OfferedService>& services);
  void on_looked(const Result<CheckOutcomes>& listed);
  Duration pace(const CheckOutcomes& outcomes) const;

  void advance_soon();
  void advance();
  bool may_write(const std::string& service_id) const;
  void apply(const Change& change);
  Request request_for(const Change& change);
  Registration to_send(const std::string& service_id) const;
  void on_written(const Change& change, const Status& outcome, const Registration& sent);
  void note_setback(const Change& change, const Error& error);

  bool is_tidy(std::string_view stem) const;
  void tell_of_withdrawals();
  std::optional<Status> standing_of(const std::string& service_id) const;
  void tell(const std::string& key, const CheckOutcomes& outcomes);
  void tell_all(const CheckOutcomes& outcomes);

  Executor& executor_;
  const Api& api_;
  std::string id_prefix_;
  Owner owner_;
  std::optional<Version> version_;
  std::optional<Error> absence_;     // Consul is missing, and has been for a while.
  std::optional<Error> look_error_;  // The latest look failed.

  std::map<std::string, Offer> offers_;
  Wanted wanted_;
  ScriptResults scripts_;
  std::optional<Mirror> mirror_;
  CheckHistory history_;

  // All by the service's ID in Consul.
  std::map<std::string, Subscription> writes_;
  std::map<std::string, Setback> setbacks_;
  std::set<std::string> changed_while_passing_;  // And not registered since.

  Instant eager_until_;
  bool has_news_ = false;  // For offers that have not heard of Consul's absence.
  std::function<void()> on_tidy_;
  Subscription advancing_;
};

}  // namespace berth::consul
