#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "shim/engine_syntax.hpp"
#include "shim/log_files.hpp"
#include "shim/log_splice.hpp"
#include "shim/program/container/engine_call.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

// Copies a container's output to the log files. It attaches before the start, which misses no byte under
// any logging driver. Only after that connection breaks does it rely on the engine's own log.
class ContainerOutput {
 public:
  explicit ContainerOutput(const Spec& spec);

  // False, with errno set, if the log files cannot be opened.
  bool attach();
  // The call under way, or else the last. Null if the output is not collected.
  const EngineCall* call() const { return call_ ? &*call_ : nullptr; }

  // The engine has been away, so an end of the stream need not be the end of the output.
  void doubt();
  void container_runs() { may_reconnect_ = true; }
  void container_ended();

  void advance();
  Clock::time_point wake_at() const;
  bool is_complete() const;

 private:
  void connect(bool live);
  void receive(std::string_view bytes, bool ends_chunk);
  void on_closed();

  const Spec& spec_;
  std::array<std::optional<LogFiles>, 2> files_;
  std::array<LogSplice, 2> splices_;
  std::optional<EngineCall> call_;
  FrameReader frames_;

  bool is_open_ = false;
  bool is_live_ = true;
  bool is_last_pass_ = false;
  bool needs_replay_ = false;
  bool can_replay_ = true;
  bool may_reconnect_ = false;
  bool has_ended_ = false;
  Clock::time_point reconnect_at_;
  Clock::time_point settle_at_ = never;
};

}  // namespace berth::shim
