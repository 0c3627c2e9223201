#include "model/signals.hpp"

#include <array>
#include <csignal>
#include <string>

#include "base/text.hpp"

namespace berth {
namespace {

struct NamedSignal {
  std::string_view name;
  int number;
};

constexpr auto known_signals = std::to_array<NamedSignal>({
    {"SIGABRT", SIGABRT},     {"SIGALRM", SIGALRM},   {"SIGBUS", SIGBUS},   {"SIGCHLD", SIGCHLD},
    {"SIGCONT", SIGCONT},     {"SIGFPE", SIGFPE},     {"SIGHUP", SIGHUP},   {"SIGILL", SIGILL},
    {"SIGINT", SIGINT},       {"SIGIO", SIGIO},       {"SIGIOT", SIGIOT},   {"SIGKILL", SIGKILL},
    {"SIGNULL", 0},           {"SIGPIPE", SIGPIPE},   {"SIGPROF", SIGPROF}, {"SIGPWR", SIGPWR},
    {"SIGQUIT", SIGQUIT},     {"SIGSEGV", SIGSEGV},   {"SIGSTOP", SIGSTOP}, {"SIGSYS", SIGSYS},
    {"SIGTERM", SIGTERM},     {"SIGTRAP", SIGTRAP},   {"SIGTSTP", SIGTSTP}, {"SIGTTIN", SIGTTIN},
    {"SIGTTOU", SIGTTOU},     {"SIGURG", SIGURG},     {"SIGUSR1", SIGUSR1}, {"SIGUSR2", SIGUSR2},
    {"SIGVTALRM", SIGVTALRM}, {"SIGWINCH", SIGWINCH}, {"SIGXCPU", SIGXCPU}, {"SIGXFSZ", SIGXFSZ},
});

}  // namespace

std::optional<int> parse_signal(std::string_view name) {
  std::string full_name = to_upper(name);
  if (!full_name.starts_with("SIG")) full_name.insert(0, "SIG");
  for (const NamedSignal& known : known_signals) {
    if (known.name == full_name) return known.number;
  }
  return std::nullopt;
}

std::vector<std::string_view> signal_names() {
  std::vector<std::string_view> names;
  names.reserve(known_signals.size());
  for (const NamedSignal& known : known_signals) {
    names.push_back(known.name);
  }
  return names;
}

}  // namespace berth
