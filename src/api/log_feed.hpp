#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/log.hpp"
#include "base/time.hpp"
#include "runtime/lifetime.hpp"

namespace berth::api {

struct LogEntry {
  log::Level level = log::Level::info;
  Timestamp time;
  std::string_view message;
};

// Both forms have the shape of Nomad's lines, which log collectors are set up to parse. No line end.
std::string log_line(const LogEntry& entry, bool as_json);

// Hands the log to readers that each have a level of their own. Any thread may use it.
// It keeps the threshold of base/log.hpp at the lowest of these, so that no line is made for nobody.
class LogFeed {
 public:
  // Runs on the thread that logs, under a lock. So it must not log.
  using Reader = std::function<void(const LogEntry&)>;

  // The subscription may outlive the feed.
  Subscription listen(log::Level lowest, Reader reader);
  void publish(const LogEntry& entry) const;

 private:
  struct Readers {
    std::mutex mutex;
    std::list<std::pair<log::Level, Reader>> all;

    void set_threshold() const;
  };

  std::shared_ptr<Readers> readers_ = std::make_shared<Readers>();
};

}  // namespace berth::api
