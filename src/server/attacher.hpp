#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/controller_calls.hpp"
#include "volumes/attach_rules.hpp"

namespace berth::server {

// Makes the attach and detach calls that the stored attachments need: one for a disk at a time, and one
// attach to a node at a time. It holds nothing but pauses, so a new one resumes all unfinished work at once.
class Attacher {
 public:
  Attacher(const Context& context, ControllerCalls& controllers);

  void observe(const store::ChangeSet& changes);

 private:
  // A call that could be made now.
  struct Work {
    Ref<CsiAttachment> attachment;
    volumes::ControllerStep step;
    Controller controller;
  };
  // After a failure. It holds only for the same step, by the same instance, with the same volume.
  struct Pause {
    volumes::ControllerStep step;
    std::string instance;
    Ref<CsiVolume> volume;
    int timeouts = 0;
    bool is_over = false;
    Subscription timer;
  };

  // The attaches to one node. First come, first served, or two that hang could take turns for ever.
  struct NodeQueue {
    bool has_call = false;
    std::deque<std::string> waiting;
  };

  void wake(const std::string& id);
  void wake_all_of(const std::string& plugin_id);
  std::optional<Work> work_for(const std::string& id);
  void note_wait(const CsiAttachment& attachment, const std::string& reason);
  void take_turn(const std::string& id);
  bool take_node(const CsiAttachment& attachment);
  void pass_node_on(const std::string& node_id);
  void call(const Work& work, const Turns::Turn& turn);
  void record(const Work& work, const csi::Outcome<csi::Reply>& outcome);
  Setback pause_after(const Work& work, const csi::Failure& failure, int failures);

  const Context& context_;
  ControllerCalls& controllers_;
  std::set<std::string> woken_;  // These three hold attachments' IDs.
  std::set<std::string> busy_;   // Waiting for the disk's turn, or for an answer.
  std::map<std::string, Pause> pauses_;
  std::map<std::string, NodeQueue> queues_;  // By node.
  Subscription watch_;
  Lifetime lifetime_;
};

}  // namespace berth::server
