#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include <fmt/core.h>

// The process's log. Silent until the agent installs a sink, which adds the time and does the I/O.
// Pass users' text through quote(), and never pass a secret.
namespace berth::log {

enum class Level { trace, debug, info, warn, error, off };

using Sink = std::function<void(Level, std::string_view message)>;

// Call before other threads start. The sink may be called from any thread.
void set_sink(Sink sink);
void set_threshold(Level lowest);

void write(Level level, fmt::string_view format, fmt::format_args args);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, format, fmt::make_format_args(args...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, format, fmt::make_format_args(args...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, format, fmt::make_format_args(args...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, format, fmt::make_format_args(args...));
}

}  // namespace berth::log
