#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/result.hpp"
#include "docker/engine.hpp"
#include "docker/images.hpp"
#include "docker/pause_image.hpp"
#include "drivers/launch.hpp"
#include "runtime/executor.hpp"

namespace berth::docker {

// Docker can join another container's network but not a namespace's path. So an allocation gets a pause
// container whose process enters that namespace, for as long as one of its runs holds it.
class Pauses {
 public:
  using Done = std::function<void(Result<std::string>)>;

  struct Parts {
    const Options& options;
    const Engine& engine;
    Images& images;
    Executor& executor;
    std::string shim_path;
    std::string agent_label;
    std::function<void()> left_behind;  // A removal has failed.
  };

  explicit Pauses(Parts parts);
  ~Pauses();

  // Holds the allocation's pause container, and gives its ID once it is in the namespace.
  Subscription join(const drivers::Launch& launch, Done done);
  void hold(const std::string& alloc_id, const std::string& run_id);
  void release(const std::string& run_id);
  void remove_if_unheld(const std::string& alloc_id);

 private:
  class Setup;

  // Only one of `setup` and `removal` is under way at a time.
  struct Pause {
    std::set<std::string> holders;
    std::map<std::string, Done> waiters;  // By run ID.
    drivers::Network network;
    std::unique_ptr<Setup> setup;
    Subscription removal;
    bool is_busy = false;
  };

  void advance(const std::string& alloc_id);
  void on_set_up(const std::string& alloc_id, const Result<std::string>& outcome);
  void on_removed(const std::string& alloc_id, const Result<Response>& answer);

  Parts parts_;
  PauseImage own_image_;
  std::map<std::string, Pause> pauses_;  // By allocation.
};

}  // namespace berth::docker
