#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shim/descriptor.hpp"
#include "shim/log_files.hpp"
#include "shim/protocol.hpp"
#include "shim/record.hpp"

namespace berth::shim {

// Owns one run, from the start of its task to the record of its end. Expects every signal to be blocked.
class Supervisor {
 public:
  Supervisor(Spec spec, Descriptor listener);

  // Returns when no process of the task is left and the record says so.
  void run();

 private:
  struct Output {
    Descriptor pipe;
    std::optional<LogFiles> files;
  };

  void start_task();
  Descriptor open_output(Output& output, std::string_view stream) const;
  void fail(std::string_view at);

  void wait_for_work();
  int patience_ms() const;
  static bool copy_some(Output& output);
  void accept_agents();
  void send_record(const Descriptor& agent) const;
  bool take_commands(const Descriptor& agent);
  void obey(const Command& command);

  bool reap();
  void kill_tree() const;
  void finish();

  Spec spec_;
  Descriptor listener_;
  Descriptor child_signals_;
  Descriptor record_file_;
  std::array<Output, 2> outputs_;
  std::vector<Descriptor> agents_;

  RunRecord record_;
  bool main_lives_ = false;         // Or is not reaped yet, so that its number is still its own.
  std::optional<int64_t> kill_at_;  // Monotonic milliseconds.
};

}  // namespace berth::shim
