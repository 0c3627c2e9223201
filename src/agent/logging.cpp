#include "agent/logging.hpp"

#include <cstdio>
#include <filesystem>
#include <mutex>
#include <optional>

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <syslog.h>

#include "base/log.hpp"
#include "config/validate.hpp"

namespace berth::agent {
namespace {

// spdlog rotates by size. This adds age, which is looked at when a line comes.
class LogFile {
 public:
  explicit LogFile(const config::AgentConfig& config)
      : path_(config.log_file),
        most_bytes_(config.log_rotate_bytes > 0 ? config.log_rotate_bytes : INT64_MAX),
        most_age_(config.log_rotate_duration.value),
        kept_files_(config.log_rotate_max_files == 0
                        ? max_rotated_log_files
                        : std::clamp<int64_t>(config.log_rotate_max_files, 0, max_rotated_log_files)) {
    std::error_code absent;
    if (config.log_file.ends_with('/') || std::filesystem::is_directory(path_, absent)) path_ /= "berth.log";
  }

  // If it fails, the file that was open stays in use.
  Status open(bool rotate) {
    spdlog::file_event_handlers events;
    events.after_open = [](const std::string&, FILE* file) { ::fcntl(::fileno(file), F_SETFD, FD_CLOEXEC); };
    try {
      logger_.emplace("", std::make_shared<spdlog::sinks::rotating_file_sink_st>(
                              path_, most_bytes_, kept_files_, rotate, events));
    } catch (const spdlog::spdlog_ex& problem) {
      return invalid("log_file: {}", problem.what());
    }
    logger_->set_pattern("%v");
    logger_->flush_on(spdlog::level::info);
    return {};
  }

  void write(const std::string& line) {
    if (const Instant now = std::chrono::steady_clock::now(); most_age_ > 0s && now - begun_ >= most_age_) {
      begun_ = now;
      if (const Status opened = open(true); !opened) write_as_is(opened.error().message);
    }
    write_as_is(line);
  }

 private:
  void write_as_is(const std::string& line) {
    logger_->log(spdlog::level::info, spdlog::string_view_t(line));
  }

  std::filesystem::path path_;
  int64_t most_bytes_;
  Duration most_age_;
  int64_t kept_files_;
  Instant begun_ = std::chrono::steady_clock::now();
  std::optional<spdlog::logger> logger_;
};

int syslog_priority(log::Level level) {
  if (level >= log::Level::error) return LOG_ERR;
  if (level == log::Level::warn) return LOG_WARNING;
  return level == log::Level::info ? LOG_NOTICE : LOG_DEBUG;
}

}  // namespace

class Logging::Outputs {
 public:
  explicit Outputs(const config::AgentConfig& config)
      : as_json_(config.log_json), to_syslog_(config.enable_syslog) {
    if (!config.log_file.empty()) file_.emplace(config);
    if (to_syslog_)
      ::openlog("berth", LOG_PID, config::parse_syslog_facility(config.syslog_facility).value_or(0));
  }

  Status open_file() {
    const std::scoped_lock lock(mutex_);
    return file_ ? file_->open(false) : Status();
  }

  void write(const api::LogEntry& entry) {
    const std::string line = api::log_line(entry, as_json_);
    const std::scoped_lock lock(mutex_);
    std::fwrite(line.data(), 1, line.size(), stdout);
    std::fputc('\n', stdout);
    std::fflush(stdout);
    if (file_) file_->write(line);
    if (to_syslog_) {
      ::syslog(syslog_priority(entry.level), "%s", (as_json_ ? line : std::string(entry.message)).c_str());
    }
  }

 private:
  bool as_json_;
  bool to_syslog_;
  std::mutex mutex_;
  std::optional<LogFile> file_;
};

Status Logging::start(const config::AgentConfig& config) {
  outputs_ = std::make_shared<Outputs>(config);
  if (Status opened = outputs_->open_file(); !opened) return opened;
  listen(config);
  log::set_sink([feed = feed_](log::Level level, std::string_view message) {
    feed.publish({level, std::chrono::system_clock::now(), message});
  });
  return {};
}

void Logging::reload(const config::AgentConfig& config) {
  listen(config);
  if (const Status opened = outputs_->open_file(); !opened) log::error("{}", opened.error().message);
}

void Logging::listen(const config::AgentConfig& config) {
  listening_ = feed_.listen(config::parse_log_level(config.log_level).value_or(log::Level::info),
                            std::bind_front(&Outputs::write, outputs_));
}

}  // namespace berth::agent
