#include <algorithm>
#include <array>
#include <cstring>

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/lookup.hpp"
#include "cli/session.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

struct PageKind {
  std::string_view context;  // As the search API calls it.
  std::string_view noun;
  std::string_view path;
  bool has_namespace = false;
};

constexpr std::array<PageKind, 6> page_kinds = {{
    {"jobs", "job", "/ui/jobs/", true},
    {"allocs", "allocation", "/ui/allocations/"},
    {"nodes", "node", "/ui/clients/"},
    {"deployment", "deployment", "/ui/deployments/"},
    {"volumes", "CSI volume", "/ui/storage/volumes/csi/", true},
    {"plugins", "CSI plugin", "/ui/storage/plugins/"},
}};

struct IssuedSecret {
  std::string one_time_secret_id;
};
BOOST_DESCRIBE_STRUCT(IssuedSecret, (), (one_time_secret_id))

struct IssuedSecretReply {
  IssuedSecret one_time_token;
};
BOOST_DESCRIBE_STRUCT(IssuedSecretReply, (), (one_time_token))

Result<std::string> page_path(const Api& api, const PageKind& kind, const std::string& id) {
  std::string path = std::string(kind.path) + percent_encode(id);
  if (!kind.has_namespace) return path;
  if (api.current_namespace() == "*") return invalid("name the namespace of {} with -namespace", quote(id));
  return path + "@" + percent_encode(api.current_namespace());
}

Result<std::string> find_page(const Api& api, const std::string& prefix) {
  if (prefix.empty()) return std::string("/ui/");
  auto found = decode<SearchReply>(api.put(Target("/v1/search"), to_json(SearchRequest{prefix, "all"})));
  if (!found) return found.error();

  std::vector<Row> rows = {{"Kind", "ID"}};
  const PageKind* last_kind = nullptr;
  for (const PageKind& kind : page_kinds) {
    for (const std::string& id : found->matches[std::string(kind.context)]) {
      if (id == prefix) return page_path(api, kind, id);
      if (!id.starts_with(prefix)) continue;
      rows.push_back({std::string(kind.noun), id});
      last_kind = &kind;
    }
  }
  if (last_kind == nullptr) return not_found("nothing matches {}{}", quote(prefix), where_searched(api));
  if (rows.size() > 2) return invalid("{} matches several things\n\n{}", quote(prefix), table(rows));
  return page_path(api, *last_kind, rows.back().back());
}

// The browser outlives the command, and must not hold its streams open.
Status start_browser(std::string program, std::string url) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  const std::array<char*, 3> words = {program.data(), url.data(), nullptr};
  pid_t browser = 0;
  const int error = posix_spawnp(&browser, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return failure("cannot start {}: {}", quote(program), std::strerror(error));
  return {};
}

Result<int> open_ui(Session& session) {
  std::string address = session.address();
  while (address.ends_with('/')) {
    address.pop_back();
  }
  if (!to_lower(address).starts_with("http://") && !to_lower(address).starts_with("https://"))
    return invalid("a browser needs an http:// or https:// address, not {}", quote(address));
  const Result<std::string> path = find_page(session.api(), session.operand(0));
  if (!path) return path.error();
  const std::string page = address + *path;

  std::string link = page;
  if (session.arguments().on("authenticate")) {
    const auto issued = decode<IssuedSecretReply>(session.api().put(Target("/v1/acl/token/onetime"), ""));
    if (!issued) return issued.error().within("cannot get a one-time token");
    link += "?ott=" + percent_encode(issued->one_time_token.one_time_secret_id);
  }
  if (session.arguments().on("show-url")) {
    session.output().say(link);
    return exit_success;
  }
  const std::string browser = session.console().variable("BROWSER");
  if (const Status started = start_browser(browser.empty() ? "xdg-open" : browser, link); !started)
    return failure("{}\nSet BROWSER, or open this yourself: {}", started.error().message, link);
  session.output().say("Opening " + page);
  return exit_success;
}

}  // namespace

std::vector<Command> ui_commands() {
  return {with_session(
      open_ui,
      {.name = "ui",
       .operands = "[id]",
       .max_operands = 1,
       .summary = "Open the web interface",
       .description =
           "Opens the overview, or the page of the job, allocation, node, deployment, CSI volume or "
           "plugin that has this ID or prefix. It starts the program in BROWSER, or else xdg-open.",
       .flags = {{"authenticate", "", "Sign in with this command's token, through a link that works once."},
                 {"show-url", "", "Print the link, and start no browser."}},
       .examples = {"berth ui", "berth ui -authenticate web"}})};
}

}  // namespace berth::cli
