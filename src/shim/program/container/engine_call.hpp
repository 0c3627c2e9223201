#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "shim/descriptor.hpp"
#include "shim/engine_syntax.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

// One request about the run's container, on a connection of its own. It never blocks.
class EngineCall {
 public:
  // `action` is as in "/start". The body of a success goes to `sink`, if there is one.
  EngineCall(const Spec& spec, std::string_view method, const std::string& action, Clock::time_point deadline,
             ReplyReader::Sink sink = nullptr);

  // Reads what has come, and says whether there was any.
  bool advance();

  int fd() const { return socket_.get(); }
  Clock::time_point wake_at() const { return is_over() ? Clock::time_point() : deadline_; }
  void set_deadline(Clock::time_point deadline) { deadline_ = deadline; }

  bool was_sent() const { return was_sent_; }
  bool is_over() const { return !socket_; }
  bool is_whole() const { return is_whole_; }
  int status() const { return reply_.status(); }
  bool is_accepted() const { return status() / 100 == 2 || status() == 101 || status() == 304; }
  const std::string& body() const { return body_; }

 private:
  void close(bool is_whole);

  Descriptor socket_;
  Clock::time_point deadline_;
  ReplyReader::Sink sink_;
  ReplyReader reply_;
  std::string body_;
  bool was_sent_ = false;
  bool is_whole_ = false;
};

}  // namespace berth::shim
