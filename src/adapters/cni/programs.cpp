#include "cni/programs.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "cni/catalog.hpp"
#include "host/record_files.hpp"

namespace berth::cni {

void Programs::run(std::vector<std::string> argv, const StringMap& env, std::string input,
                   host::ProgramCallback done) {
  host::Program program{.argv = std::move(argv),
                        .env = host::agent_environment(),
                        .input = std::move(input),
                        .timeout = program_timeout,
                        .max_output_bytes = size_t{64} << 20};  // A listing of every rule.
  std::string& path = program.env["PATH"];
  path += path.empty() ? "/usr/sbin:/sbin" : ":/usr/sbin:/sbin";
  if (program.argv[0].find('/') == std::string::npos) {
    if (std::string found = find_program(path, program.argv[0]); !found.empty()) {
      program.argv[0] = std::move(found);
    }
  }
  for (const auto& [name, value] : env) {
    program.env[name] = value;
  }
  running_ = host::run_program(executor_, poller_, std::move(program), std::move(done));
}

bool has_live_plugin(const std::string& alloc_id) {
  const std::string mark = "CNI_CONTAINERID=" + alloc_id;
  return std::ranges::any_of(host::names_in("/proc"), [&](const std::string& name) {
    if (!parse_integer(name)) return false;
    const Result<std::string> environment = host::read_record("/proc/" + name + "/environ");
    return environment && std::ranges::count(split(*environment, '\0'), mark) > 0;
  });
}

}  // namespace berth::cni
