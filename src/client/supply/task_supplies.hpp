#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/supply/context.hpp"
#include "client/supply/credentials.hpp"
#include "client/supply/reactor.hpp"
#include "client/supply/template_set.hpp"

namespace berth::client {

// All that the node keeps fresh for one task: identities, a Vault token and templates. It lasts from the
// task's first start to its end, through its restarts. Callbacks run later, while their subscription lasts.
class TaskSupplies {
 public:
  explicit TaskSupplies(SupplyContext context);

  // Call it with each change of the allocation or its state. It changes nothing at once.
  void follow();

  // The first step of a start. `ready` runs at least once.
  Subscription await_credentials(std::function<void(const Status&)> ready);
  // The second. `ready` runs whenever all files are in place, or with the reason why one cannot be.
  Subscription await_templates(std::function<void(const Status&)> ready);
  // The last. Stores that the run begins with the supplies as they are now. `then` runs once that is durable.
  void hand_over(const RawJson& config, std::function<void()> then);

  const StringMap& tokens() const { return credentials_->variables(); }
  StringMap template_variables() const { return templates_ ? templates_->variables() : StringMap(); }
  const StringMap& service_variables() const { return wallet_.contents.in_services; }

  // If a later render may set what `lack` is about, this says so in an event and returns true.
  bool wait_for(const Lack& lack);

  // A driver's message, without the secrets that the task's config gave the driver.
  std::string without_secrets(std::string message) const {
    return conceal(std::move(message), wallet_.contents.in_config);
  }

 private:
  void open();
  bool renders_at_each_start() const;
  void share_with_services();
  void advance();
  void advance_soon();
  void begin_templates();
  void deliver();
  void answer_start();
  void limit_last_wait();
  Subscription feed(const tmpl::Query& query, Listener listener);
  std::optional<Supplies> present() const;

  SupplyContext context_;
  Wallet wallet_;
  std::optional<Credentials> credentials_;
  std::optional<TemplateSet> templates_;
  Reactor reactor_{
      context_,
      {.present = [this] { return present(); }, .can_start = [this] { return credentials_->could_start(); }}};

  std::function<void(const Status&)> credentials_ready_;
  std::function<void(const Status&)> templates_ready_;
  bool is_start_new_ = false;
  Notice lack_{context_};

  StringMap rendered_tokens_;  // Those that the templates see.
  std::string seen_run_;
  const Job* seen_job_ = nullptr;
  bool has_new_job_ = false;
  std::optional<Subscription> last_wait_;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::client
