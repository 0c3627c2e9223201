#include "cli/console.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace berth::cli {
namespace {

constexpr size_t max_line_bytes = 4096;

int descriptor_of(Stream stream) {
  return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO;
}

// Another process that shares the descriptor may have made it non-blocking.
void wait_until_writable(int descriptor) {
  pollfd watched{.fd = descriptor, .events = POLLOUT};
  ::poll(&watched, 1, -1);
}

}  // namespace

std::string setting(const Console& console, std::string_view name) {
  const std::string own = console.variable(fmt::format("BERTH_{}", name));
  return own.empty() ? console.variable(fmt::format("NOMAD_{}", name)) : own;
}

bool SystemConsole::write(Stream stream, std::string_view bytes) {
  const int descriptor = descriptor_of(stream);
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      wait_until_writable(descriptor);
    } else if (errno != EINTR) {
      if (stream == Stream::out && errno != EPIPE) output_fault_ = std::generic_category().message(errno);
      return false;
    }
  }
  return true;
}

std::optional<TerminalSize> SystemConsole::terminal(Stream stream) const {
  winsize size{};
  if (::ioctl(descriptor_of(stream), TIOCGWINSZ, &size) != 0 || variable("TERM") == "dumb") return {};
  if (size.ws_col == 0 || size.ws_row == 0) return TerminalSize{};
  return TerminalSize{.columns = size.ws_col, .rows = size.ws_row};
}

std::optional<std::string> SystemConsole::read_line() {
  std::string line;
  // A byte at a time, to leave the rest of the input for whoever reads next.
  while (line.size() < max_line_bytes) {
    char next = 0;
    const ssize_t count = ::read(STDIN_FILENO, &next, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0 && line.empty()) return {};
    if (count <= 0 || next == '\n') break;
    line += next;
  }
  return line;
}

std::string SystemConsole::variable(const std::string& name) const {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::map<std::string, std::string> SystemConsole::variables(std::string_view prefix) const {
  std::map<std::string, std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=', prefix.size());
    if (!text.starts_with(prefix) || equals == std::string_view::npos) continue;
    found.emplace(text.substr(prefix.size(), equals - prefix.size()), text.substr(equals + 1));
  }
  return found;
}

}  // namespace berth::cli
