#include "artifacts/git.hpp"

#include <cstdlib>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::artifacts {
namespace {

using Words = std::vector<std::string>;

constexpr size_t shown_bytes = 1000;

// In this process's group, so that whatever ends that ends git too.
Status run_git(const shim::Descriptor& directory, Words words) {
  words.insert(words.begin(), "git");
  std::vector<char*> argv;
  for (std::string& word : words) {
    argv.push_back(word.data());
  }
  argv.push_back(nullptr);

  const shim::Descriptor output(memfd_create("git", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addfchdir_np(&actions, directory.get());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  pid_t pid = 0;
  const int problem = posix_spawnp(&pid, "git", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) return failure("cannot run git: {}", errno_text(problem));

  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  if (status == 0) return {};
  lseek(output.get(), 0, SEEK_SET);
  return failure("{}", trim(shim::read_all(output)));
}

// The key stays in this process's memory, where ssh can open it and no disk or task sees it.
Result<shim::Descriptor> lend_key(const std::string& key) {
  const char* const inherited = std::getenv("GIT_SSH_COMMAND");
  std::string command = inherited != nullptr ? inherited : "ssh -o BatchMode=yes";
  shim::Descriptor file;
  if (!key.empty()) {
    file = shim::Descriptor(memfd_create("key", MFD_CLOEXEC));
    const std::string text = key.ends_with('\n') ? key : key + "\n";
    if (!file || fchmod(file.get(), 0600) != 0 || shim::write_all(file, text) != text.size()) {
      return failure("cannot hold the ssh key: {}", errno_text());
    }
    command += fmt::format(" -i /proc/{}/fd/{}", getpid(), file.get());
  }
  setenv("GIT_SSH_COMMAND", command.c_str(), 1);
  return file;
}

std::vector<Words> commands_for(const ArtifactSource& source, const std::string& name) {
  const auto shallow = [&](Words words) {
    if (source.depth > 0) words.push_back(fmt::format("--depth={}", source.depth));
    return words;
  };
  // A shallow clone can name only a branch or a tag, but a fetch can name a whole commit ID.
  const bool is_commit =
      source.ref.size() >= 40 && source.ref.find_first_not_of("0123456789abcdef") == std::string::npos;
  const bool names_branch = source.depth > 0 && !source.ref.empty() && !is_commit;
  std::vector<Words> commands = {shallow({"clone", "--quiet"})};
  if (names_branch) commands[0].push_back("--branch=" + source.ref);
  commands[0].insert(commands[0].end(), {"--", source.url, name});
  if (source.depth > 0 && is_commit)
    commands.push_back(shallow({"-C", name, "fetch", "--quiet", "origin", source.ref}));
  if (!source.ref.empty() && !names_branch)
    commands.push_back({"-C", name, "checkout", "--quiet", source.ref, "--"});
  commands.push_back(shallow({"-C", name, "submodule", "--quiet", "update", "--init", "--recursive"}));
  // The checkout is the task's to read, and the login is not.
  if (source.url.starts_with("http"))
    commands.push_back({"-C", name, "remote", "set-url", "origin", public_url(source.url)});
  return commands;
}

// On one line, and with no URL's login or query.
std::string fit_to_show(const std::string& output) {
  Words words;
  const std::string line = replace_all(replace_all(output, "\r", ""), "\n", " ");
  for (const std::string_view word : split(line, ' ')) {
    if (!word.empty())
      words.push_back(word.find("://") == std::string::npos ? std::string(word) : public_url(word));
  }
  const std::string text = join(words, " ");
  return text.size() > shown_bytes ? "..." + text.substr(text.size() - shown_bytes) : text;
}

}  // namespace

Status clone(const ArtifactSource& source, const shim::Descriptor& directory, const std::string& name) {
  // Submodules too are kept from the node's own files and from transports that run commands.
  setenv("GIT_ALLOW_PROTOCOL", "http:https:ssh:git", 1);
  setenv("GIT_TERMINAL_PROMPT", "0", 1);
  const Result<shim::Descriptor> key = lend_key(source.ssh_key);
  if (!key) return key.error();
  for (Words& command : commands_for(source, name)) {
    if (const Status ran = run_git(directory, std::move(command)); !ran)
      return failure("git: {}", fit_to_show(ran.error().message));
  }
  return {};
}

}  // namespace berth::artifacts
