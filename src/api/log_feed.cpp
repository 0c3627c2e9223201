#include "api/log_feed.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace berth::api {
namespace {

std::string_view level_name(log::Level level) {
  constexpr auto names = std::to_array<std::string_view>({"trace", "debug", "info", "warn", "error", "off"});
  return names.at(static_cast<size_t>(level));
}

std::string local_time(Timestamp time, size_t decimals) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  const std::string fraction = fmt::format("{:09}", (time.time_since_epoch() % 1s).count());
  const long minutes = std::labs(parts.tm_gmtoff) / 60;
  return fmt::format("{}.{}{}{:02}:{:02}", text.data(), fraction.substr(0, decimals),
                     parts.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

}  // namespace

std::string log_line(const LogEntry& entry, bool as_json) {
  const std::string_view level = level_name(entry.level);
  if (!as_json) {
    return fmt::format("{} {:7} {}", local_time(entry.time, 3), "[" + to_upper(level) + "]", entry.message);
  }
  JsonWriter out;
  out.begin_object();
  out.key("@timestamp");
  out.string(local_time(entry.time, 6));
  out.key("@level");
  out.string(level);
  out.key("@message");
  out.string(entry.message);
  out.end_object();
  return out.take();
}

void LogFeed::Readers::set_threshold() const {
  log::Level lowest = log::Level::off;
  for (const auto& [level, reader] : all) {
    lowest = std::min(lowest, level);
  }
  log::set_threshold(lowest);
}

Subscription LogFeed::listen(log::Level lowest, Reader reader) {
  const std::scoped_lock lock(readers_->mutex);
  const auto place = readers_->all.emplace(readers_->all.end(), lowest, std::move(reader));
  readers_->set_threshold();
  return Subscription([readers = readers_, place] {
    const std::scoped_lock held(readers->mutex);
    readers->all.erase(place);
    readers->set_threshold();
  });
}

void LogFeed::publish(const LogEntry& entry) const {
  const std::scoped_lock lock(readers_->mutex);
  for (const auto& [lowest, reader] : readers_->all) {
    if (entry.level >= lowest) reader(entry);
  }
}

}  // namespace berth::api
