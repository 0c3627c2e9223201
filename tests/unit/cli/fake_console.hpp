#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cli/console.hpp"

namespace berth::cli {

struct FakeConsole final : Console {
  bool write(Stream stream, std::string_view bytes) override {
    if (stream == Stream::out && out_closed) return false;
    (stream == Stream::out ? out : err) += bytes;
    return true;
  }

  std::optional<TerminalSize> terminal(Stream /*stream*/) const override { return size; }
  std::optional<std::string> read_line() override { return {}; }

  std::string variable(const std::string& name) const override {
    return environment.contains(name) ? environment.at(name) : "";
  }

  std::map<std::string, std::string> variables(std::string_view prefix) const override {
    std::map<std::string, std::string> found;
    for (const auto& [name, value] : environment) {
      if (name.starts_with(prefix)) found[name.substr(prefix.size())] = value;
    }
    return found;
  }

  std::string out;
  std::string err;
  bool out_closed = false;
  std::optional<TerminalSize> size;
  std::map<std::string, std::string> environment;
};

}  // namespace berth::cli
