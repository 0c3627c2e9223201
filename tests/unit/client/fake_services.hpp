#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "client/prober.hpp"
#include "client/service_registry.hpp"
#include "drivers/command.hpp"
#include "runtime/executor.hpp"

namespace berth::client::testing {

// Answers each check by its name, a millisecond later.
class FakeProber final : public Prober {
 public:
  explicit FakeProber(Executor& executor) : executor_(executor) {}

  Subscription probe(const OfferedCheck& check, std::function<void(CheckOutcome)> done) override {
    ++runs[check.spec.name];
    latest = check;
    if (check.spec.name == silent) return {};
    return executor_.after(1ms, [this, name = check.spec.name, done] {
      done(answers.contains(name) ? answers.at(name) : CheckOutcome{CheckStatus::passing, "fine", 200});
    });
  }

  std::map<std::string, CheckOutcome> answers;  // Others pass.
  std::string silent;
  std::map<std::string, int> runs;
  OfferedCheck latest;

 private:
  Executor& executor_;
};

// For one allocation. It does only what a test tells it to.
struct FakeRegistry final : ServiceRegistry {
  void offer(const std::string& /*alloc_id*/, std::vector<OfferedService> services,
             Callbacks given) override {
    offers.push_back(std::move(services));
    callbacks = std::move(given);
  }
  void start(const std::string& /*node_id*/) override { offers_before_start = offers.size(); }
  void report_script(const std::string& /*alloc_id*/, const std::string& id, CheckOutcome outcome) override {
    scripts[id] = std::move(outcome);
  }

  void observe(CheckStatus status, const Status& registration = {}) const {
    RegistryReport seen;
    for (const OfferedService& service : offers.back()) {
      seen.services[service.id] = registration;
      for (const OfferedCheck& check : service.checks) {
        seen.checks[check.id] = {status, "seen by Consul"};
      }
    }
    callbacks.observed(seen);
  }

  std::vector<std::vector<OfferedService>> offers;
  size_t offers_before_start = 0;
  Callbacks callbacks;
  std::map<std::string, CheckOutcome> scripts;
};

// A command that prints `output` and exits.
class FakeScript final : public drivers::CommandRun {
 public:
  FakeScript(Executor& executor, const drivers::CommandCallbacks& callbacks, const std::string& output,
             int exit_code)
      : end_(executor.after(1ms, [=] {
          callbacks.output(drivers::CommandCallbacks::Stream::out, output, [] {});
          callbacks.ended(exit_code);
        })) {}

  void write(std::string /*piece*/, std::function<void()> /*more*/) override {}
  void close_input() override {}
  void resize(int /*rows*/, int /*columns*/) override {}

 private:
  Subscription end_;
};

}  // namespace berth::client::testing
