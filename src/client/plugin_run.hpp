#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/ordered_calls.hpp"
#include "client/plugin_interview.hpp"
#include "client/plugin_sites.hpp"
#include "model/task_state.hpp"

namespace berth::client {

// Watches one run of a CSI plugin's task: finds its socket, probes it, and holds it to its health_timeout.
class PluginRun {
 public:
  struct Subject {
    TaskCsiPluginConfig config;
    std::string run_id;
    std::string alloc_id;
    std::string alloc_root;
    std::string task;
    std::string node_name;
  };

  // Neither may destroy the run.
  struct Callbacks {
    std::function<void()> changed;              // info() has.
    std::function<void(TaskEvent)> is_overdue;  // Once, if it was never ready within its health_timeout.
  };

  // Begins with what an earlier agent knew of the run.
  PluginRun(Executor& executor, PluginSites& sites, std::shared_ptr<PluginLine> line, Subject subject,
            Callbacks callbacks);

  // Its process is there. Only the first call counts.
  void begin(Timestamp started_at);
  // Its process is gone.
  void end();

  bool has_ended() const { return stage_ == Stage::ended; }
  const CsiInfo& info() const { return info_; }
  const std::shared_ptr<OrderedCalls>& calls() const { return calls_; }

 private:
  enum class Stage : uint8_t { preparing, running, ended };

  bool was_ever_ready() const { return info_.controller_info || info_.node_info; }
  void examine();
  void note_ready(const CsiInfo& facts);
  void note_trouble(const PluginTrouble& trouble);
  Duration pause() const;
  void enter(CsiPluginState state);
  void describe_trouble_after(Duration delay);
  void give_up();
  std::string summary() const;
  void read_last_words(std::function<void(const std::string&)> done);
  void set_description(std::string description);

  Executor& executor_;
  PluginSites& sites_;
  std::shared_ptr<PluginLine> line_;
  Subject subject_;
  Callbacks callbacks_;
  std::shared_ptr<OrderedCalls> calls_;
  CsiInfo info_;
  Stage stage_ = Stage::preparing;
  std::string socket_;
  std::string trouble_ = "its task has not started yet";
  int setbacks_ = 0;  // Examinations in a row that did not find it ready.
  std::optional<PluginInterview> interview_;
  Subscription next_examination_;
  Subscription next_description_;
  Subscription deadline_;
  Lifetime lifetime_;
};

}  // namespace berth::client
