#include "base/log.hpp"

#include <atomic>

namespace berth::log {
namespace {

std::atomic<Level> threshold{Level::info};

Sink& installed_sink() {
  static Sink sink;
  return sink;
}

}  // namespace

void set_sink(Sink sink) {
  installed_sink() = std::move(sink);
}

void set_threshold(Level lowest) {
  threshold = lowest;
}

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (level >= threshold && installed_sink()) installed_sink()(level, fmt::vformat(format, args));
}

}  // namespace berth::log
