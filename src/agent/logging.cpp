#include "agent/logging.hpp"

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <vector>

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/json_writer.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::agent {
namespace {

// Both have the shape of Nomad's lines, which log collectors are set up to parse.
constexpr const char* text_pattern = "%Y-%m-%dT%H:%M:%S.%e%z %v";
constexpr const char* json_pattern = R"({"@timestamp":"%Y-%m-%dT%H:%M:%S.%f%z",%v})";

std::string_view name_of(log::Level level) {
  constexpr auto names = std::to_array<std::string_view>({"trace", "debug", "info", "warn", "error", "off"});
  return names.at(static_cast<size_t>(level));
}

std::string as_text(log::Level level, std::string_view message) {
  return fmt::format("{:7} {}", "[" + to_upper(name_of(level)) + "]", message);
}

std::string as_json(log::Level level, std::string_view message) {
  JsonWriter out;
  out.key("@level");
  out.string(name_of(level));
  out.key("@message");
  out.string(message);
  return out.take();
}

spdlog::sink_ptr file_sink(const LogOptions& options) {
  std::error_code absent;
  const bool is_directory =
      options.file.ends_with('/') || std::filesystem::is_directory(options.file, absent);
  const std::filesystem::path given = options.file;
  const int64_t kept = options.rotated_files > 0 ? options.rotated_files : max_rotated_log_files;
  spdlog::file_event_handlers events;
  events.after_open = [](const std::string&, FILE* file) { ::fcntl(::fileno(file), F_SETFD, FD_CLOEXEC); };
  return std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
      is_directory ? given / "berth.log" : given, options.rotate_bytes > 0 ? options.rotate_bytes : INT64_MAX,
      std::min(kept, max_rotated_log_files), false, events);
}

}  // namespace

Status start_logging(const LogOptions& options) {
  std::vector<spdlog::sink_ptr> sinks = {std::make_shared<spdlog::sinks::stdout_sink_mt>()};
  try {
    if (!options.file.empty()) sinks.push_back(file_sink(options));
  } catch (const spdlog::spdlog_ex& problem) {
    return invalid("log_file: {}", problem.what());
  }
  const auto logger = std::make_shared<spdlog::logger>("", sinks.begin(), sinks.end());
  logger->set_pattern(options.json ? json_pattern : text_pattern);
  logger->flush_on(spdlog::level::info);
  // base/log.hpp has judged the level already.
  log::set_sink(
      [logger, format = options.json ? as_json : as_text](log::Level level, std::string_view message) {
        logger->log(spdlog::level::info, spdlog::string_view_t(format(level, message)));
      });
  return {};
}

}  // namespace berth::agent
