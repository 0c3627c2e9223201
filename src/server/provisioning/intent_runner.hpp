#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "server/controller_calls.hpp"
#include "server/provisioning/intents.hpp"

namespace berth::server {

// Carries out the stored intents of CSI volumes, which go by store::volume_key(). An intent is durable before
// its call leaves, and the call is repeated until the plugin does the work or refuses it.
class IntentRunner {
 public:
  using Done = std::function<void(Status)>;

  IntentRunner(const Context& context, ControllerCalls& calls);

  // Takes up what the state shows to be unfinished.
  void resume();
  void observe(const store::ChangeSet& changes);

  // Ends any pause, since the volume has been submitted anew.
  void hurry(const std::string& key);

  // The same, and `done` runs once the intent has ended, or with an error that says that the work goes on.
  // `secrets` are laid over the stored ones, and are kept in memory only.
  void await(const std::string& key, StringMap secrets, Done done);

 private:
  struct Waiter {
    Done done;
    Subscription timeout;
  };
  struct Work {
    bool is_calling = false;  // Also while it waits for its turn.
    bool is_paused = false;
    Subscription pause;
    int failures = 0;
    std::string instance;  // That got the latest call.
    StringMap secrets;
    std::map<uint64_t, Waiter> waiters;
  };

  void advance_soon();
  void advance(const std::string& key);
  void call(const std::string& key, const std::string& subject, const Turns::Turn& turn);
  void note_hindrance(const CsiVolume& volume, const Error& why);
  void record(const CsiVolume& asked, Attempt attempt, const csi::Outcome<csi::Reply>& outcome);
  void keep(const Ref<CsiVolume>& stored, const Verdict& verdict);
  void answer_all(const std::string& key, const Status& outcome);
  Error still_working(const std::string& key) const;
  void note_controllers(const std::string& plugin_id);

  const Context& context_;
  ControllerCalls& calls_;
  std::map<std::string, Work> work_;
  uint64_t last_waiter_ = 0;
  bool advance_is_due_ = false;
  Subscription controllers_;
  Lifetime lifetime_;
};

}  // namespace berth::server
