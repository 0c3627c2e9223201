#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"

// The WebSocket messages of a command in a task. One with no field set is a heartbeat.
namespace berth {

struct ExecBytes {
  std::optional<Bytes> data;
  bool close = false;
};
BOOST_DESCRIBE_STRUCT(ExecBytes, (), (data, close))
BERTH_FIELD(ExecBytes, data, .wire = "data", .omit_empty = true)
BERTH_FIELD(ExecBytes, close, .wire = "close", .omit_empty = true)

struct ExecTerminalSize {
  uint16_t height = 0;
  uint16_t width = 0;
};
BOOST_DESCRIBE_STRUCT(ExecTerminalSize, (), (height, width))
BERTH_FIELD(ExecTerminalSize, height, .wire = "height")
BERTH_FIELD(ExecTerminalSize, width, .wire = "width")

struct ExecInput {
  std::optional<ExecBytes> in;
  std::optional<ExecTerminalSize> size;
  int version = 0;  // Only in the first message after ?ws_handshake=true.
};
BOOST_DESCRIBE_STRUCT(ExecInput, (), (in, size, version))
BERTH_FIELD(ExecInput, in, .wire = "stdin", .omit_empty = true)
BERTH_FIELD(ExecInput, size, .wire = "tty_size", .omit_empty = true)
BERTH_FIELD(ExecInput, version, .wire = "version", .omit_empty = true)

struct ExecResult {
  int exit_code = 0;
};
BOOST_DESCRIBE_STRUCT(ExecResult, (), (exit_code))
BERTH_FIELD(ExecResult, exit_code, .wire = "exit_code")

struct ExecOutput {
  std::optional<ExecBytes> out;
  std::optional<ExecBytes> err;
  bool exited = false;
  std::optional<ExecResult> result;
  std::string error;  // Berth's own: the whole of the reason that the closing frame may have to cut.
};
BOOST_DESCRIBE_STRUCT(ExecOutput, (), (out, err, exited, result, error))
BERTH_FIELD(ExecOutput, out, .wire = "stdout", .omit_empty = true)
BERTH_FIELD(ExecOutput, err, .wire = "stderr", .omit_empty = true)
BERTH_FIELD(ExecOutput, exited, .wire = "exited", .omit_empty = true)
BERTH_FIELD(ExecOutput, result, .wire = "result", .omit_empty = true)
BERTH_FIELD(ExecOutput, error, .wire = "error", .omit_empty = true)

}  // namespace berth
