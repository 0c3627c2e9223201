#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shim/descriptor.hpp"
#include "shim/log_files.hpp"
#include "shim/messages.hpp"
#include "shim/program/backstop.hpp"
#include "shim/program/commands.hpp"
#include "shim/protocol.hpp"
#include "shim/record.hpp"

namespace berth::shim {

// Owns one run, from the start of its task to the record of its end. Expects every signal to be blocked.
class Supervisor {
 public:
  Supervisor(Spec spec, Descriptor listener, Backstop& backstop);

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
  void obey(Message message);
  void ask_to_stop(int signal_number);

  bool reap();
  void note_exit(int signal_number, int exit_code);
  void kill_tree() const;
  void finish();

  Spec spec_;
  Descriptor listener_;
  Backstop& backstop_;
  Descriptor child_signals_;
  Descriptor record_file_;
  std::array<Output, 2> outputs_;
  std::vector<Descriptor> agents_;
  Commands commands_;
  Descriptor keeps_init_alive_;
  Descriptor stop_connection_;  // Kept open, since a listener may drop what precedes a hang-up.

  RunRecord record_;
  bool main_lives_ = false;         // Or is not reaped yet, so that its number is still its own.
  std::optional<int64_t> kill_at_;  // Monotonic milliseconds.
};

}  // namespace berth::shim
