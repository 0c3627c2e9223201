#pragma once

#include <functional>
#include <memory>

#include "host/file_readers.hpp"
#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

enum class Framing {
  plain,   // The bytes alone.
  frames,  // StreamFrames as JSON, with heartbeats.
};

struct FileStream {
  std::shared_ptr<host::FileReader> reader;
  Framing framing = Framing::plain;
  // True once nothing more will be written, which ends a followed stream when it has caught up.
  std::function<bool()> is_final = [] { return false; };
};

// Answers with what the reader gives, one piece in memory at a time, until it ends or the caller leaves.
void send_stream(Executor& executor, FileStream stream, const std::shared_ptr<Responder>& responder);

}  // namespace berth::api
