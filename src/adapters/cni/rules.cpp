#include "cni/rules.hpp"

#include <set>
#include <utility>
#include <vector>

#include "cni/network_list.hpp"

namespace berth::cni {
namespace {

using Done = std::function<void(Status)>;

Status outcome_of(const std::string& program, const Result<host::ProgramEnd>& end) {
  if (end && end->succeeded()) return {};
  return failure("{}: {}", program, end ? end->problem() : end.error().message);
}

void admit(Programs& programs, const std::string& iptables, const std::string& bridge,
           const std::string& subnet, Done done) {
  const auto command = [=](const char* verb) -> std::vector<std::string> {
    return {iptables, "-w", verb, std::string(admin_chain), "-o", bridge, "-d", subnet, "-j", "ACCEPT"};
  };
  programs.run(command("-C"), {}, "", [=, &programs, done = std::move(done)](const auto& checked) {
    if (checked && checked->succeeded()) return done({});
    programs.run(command("-A"), {}, "", [=](const auto& added) { done(outcome_of(iptables, added)); });
  });
}

void sweep(Programs& programs, const std::string& iptables, const std::string& alloc_id, Done done) {
  const auto listed = [=, &programs, done = std::move(done)](const Result<host::ProgramEnd>& end) {
    // Without the program or the table, no plugin can have made a rule.
    if (!end) return done(end.error().kind == ErrorKind::not_found ? Status() : outcome_of(iptables, end));
    std::string script = removal_script(end->output, alloc_id);
    if (script.empty()) return done({});
    const std::string restore = iptables + "-restore";
    programs.run({restore, "-w", "--noflush"}, {}, std::move(script),
                 [=](const auto& removed) { done(outcome_of(restore, removed)); });
  };
  programs.run({iptables, "-w", "-t", "nat", "-S"}, {}, "", listed);
}

// Plugins name a container's own chains CNI-, a tag and a hash, 28 characters in all.
bool is_private_chain(std::string_view name) {
  constexpr size_t length = 28;
  constexpr size_t longest_tag = std::string_view("CNI-DN-").size();
  return name.size() == length && name.starts_with("CNI-") &&
         name.find_first_not_of("0123456789abcdef", longest_tag) == std::string_view::npos;
}

}  // namespace

void admit_bridge_traffic(Programs& programs, const BridgeOptions& bridge, Done done) {
  admit(programs, "iptables", bridge.name, bridge.subnet,
        [&programs, bridge, done = std::move(done)](const Status& ipv4) {
          if (!ipv4 || bridge.subnet_ipv6.empty()) return done(ipv4);
          admit(programs, "ip6tables", bridge.name, bridge.subnet_ipv6, done);
        });
}

void sweep_rules(Programs& programs, const std::string& alloc_id, Done done) {
  sweep(programs, "iptables", alloc_id, [&programs, alloc_id, done = std::move(done)](const Status& ipv4) {
    if (!ipv4) return done(ipv4);
    sweep(programs, "ip6tables", alloc_id, done);
  });
}

std::string removal_script(std::string_view listing, const std::string& alloc_id) {
  const std::string mark = fmt::format(R"(id: \"{}\")", alloc_id);
  std::string script;
  std::set<std::string_view> chains;
  for (const std::string_view line : split(listing, '\n')) {
    if (!line.starts_with("-A ") || line.find(mark) == std::string_view::npos) continue;
    script += fmt::format("-D {}\n", line.substr(3));
    const std::vector<std::string_view> words = split(line, ' ');
    for (const std::string_view chain : {words[1], words.back()}) {
      if (is_private_chain(chain)) chains.insert(chain);
    }
  }
  for (const std::string_view chain : chains) {
    script += fmt::format("-F {0}\n-X {0}\n", chain);
  }
  return script.empty() ? "" : fmt::format("*nat\n{}COMMIT\n", script);
}

}  // namespace berth::cni
