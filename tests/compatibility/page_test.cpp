// Holds the lists in docs/compatibility.md to the code, in both directions.
#include <algorithm>
#include <fstream>
#include <map>
#include <regex>
#include <set>

#include "agent/commands.hpp"
#include "api/agent_routes.hpp"
#include "api/metrics_routes.hpp"
#include "api/monitor_routes.hpp"
#include "api/peer_routes.hpp"
#include "cli/fake_console.hpp"
#include "cli/run.hpp"
#include "cli/shell_aids.hpp"
#include "jobspec/job_decoder.hpp"
#include "model/acl.hpp"
#include "model/support.hpp"
#include "server/harness.hpp"
#include "server/lone_server.hpp"

namespace berth::agent {
namespace {

using Names = std::set<std::string>;

struct PageList {
  Names works;
  Names differs;
  Names missing;
  Names own;

  Names present() const {
    Names all = works;
    all.insert(differs.begin(), differs.end());
    all.insert(own.begin(), own.end());
    return all;
  }
};

// A row's first cell may hold a prefix for the entries of the others. An entry that is followed by methods
// stands for "METHOD entry" with each.
PageList read_page_list(const std::string& heading) {
  const std::regex entry("`([^`]+)`((?: GET| PUT| DELETE)*)");
  PageList list;
  Names seen;
  std::ifstream page("../../docs/compatibility.md");
  bool in_section = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with('#')) in_section = line == heading;
    const std::vector<std::string_view> cells = split(line, '|');
    if (!in_section || cells.size() != 7) continue;
    const std::vector<std::string_view> title = split(cells[1], '`');
    const std::string prefix = title.size() > 1 ? std::string(title[1]) + " " : "";
    size_t column = 2;
    for (Names* names : {&list.works, &list.differs, &list.missing, &list.own}) {
      const std::string cell(cells[column++]);
      for (std::sregex_iterator found(cell.begin(), cell.end(), entry), end; found != end; ++found) {
        const std::string methods = (*found)[2];
        for (const std::string_view method : split(trim(methods), ' ')) {
          const std::string name =
              fmt::format("{}{}{}{}", method, method.empty() ? "" : " ", prefix, (*found)[1].str());
          EXPECT_TRUE(seen.insert(name).second) << name << " is listed twice";
          names->insert(name);
        }
      }
    }
  }
  return list;
}

std::string only_in(const Names& these, const Names& those) {
  std::vector<std::string> extra;
  std::ranges::set_difference(these, those, std::back_inserter(extra));
  return join(extra, ", ");
}

void expect_same_names(const Names& in_code, const Names& on_page) {
  EXPECT_EQ(only_in(in_code, on_page), "") << "the code has these, and the page does not say so";
  EXPECT_EQ(only_in(on_page, in_code), "") << "the page says so of these, and the code does not";
}

TEST(CompatibilityPage, ListsTheCommands) {
  std::vector<cli::Command> all = cli::built_in_commands();
  std::ranges::move(commands(), std::back_inserter(all));
  const cli::CommandTable unused;
  std::ranges::move(cli::shell_aid_commands(unused), std::back_inserter(all));
  Names in_code;
  for (const cli::Command& command : all) {
    in_code.emplace(command.name);
  }
  const PageList page = read_page_list("### Every command");
  expect_same_names(in_code, page.present());

  for (const std::string& name : page.missing) {
    const std::vector<std::string_view> words = split(name, ' ');
    cli::FakeConsole console;
    cli::dispatch(all, std::vector<std::string>(words.begin(), words.end()), console);
    EXPECT_THAT(console.err, ::testing::HasSubstr("Berth does not have Nomad's")) << name;
  }
}

// A server has a route for all that clients answer too, since it passes those requests on.
class CompatibilityRoutes : public server::ServerTest {
 protected:
  CompatibilityRoutes() {
    settings.acl.enabled = true;
    restart();
    router.add(api::member_routes(servers));
    router.add(api::leadership_routes(servers));
    router.add(api::agent_routes(share(api::AgentInfo())));
    router.add(api::metrics_routes(executor, {}));
    router.add({api::own_monitor_route(logs, executor)});
    headers["x-nomad-token"] = from_json<AclToken>(call("PUT /v1/acl/bootstrap").body)->secret_id;
  }

  // As the page has it: "GET job/ID".
  static std::string name_of(const api::Route& route) {
    const std::map<api::Verb, std::string> methods = {
        {api::Verb::get, "GET "}, {api::Verb::put, "PUT "}, {api::Verb::remove, "DELETE "}};
    return methods.at(route.verb) + replace_all(replace_all(route.pattern, "/v1/", ""), "{id}", "ID");
  }

  int status_of(const std::string& name) {
    return call(name.find(" /") == std::string::npos ? replace_all(name, " ", " /v1/") : name).status;
  }

  server::LoneServer servers;
  api::LogFeed logs;
};

TEST_F(CompatibilityRoutes, AreListedOnThePage) {
  constexpr int not_implemented = 501;
  Names in_code;
  for (const api::Route& route : router.routes()) {
    // These only say why there is nothing there.
    const bool is_refusal =
        route.pattern.ends_with('/') || (route.capability.empty() && route.pattern.starts_with("/v1/acl/") &&
                                         status_of(name_of(route)) == not_implemented);
    if (!is_refusal) in_code.insert(name_of(route));
  }
  const PageList page = read_page_list("### Every route");
  Names on_page;
  for (const std::string& name : page.present()) {
    // An {id} takes slashes, so one route serves both of these parts.
    on_page.insert(replace_all(replace_all(name, "/versions/NAME", ""), "/NAME/ID", "/ID"));
  }
  expect_same_names(in_code, on_page);
  for (const std::string& name : page.missing) {
    EXPECT_THAT(status_of(name), ::testing::AnyOf(404, 405, not_implemented)) << name;
  }
}

// The page has each kind of block once, under its shortest path.
class JobBlocks {
 public:
  JobBlocks() {
    const auto depth = [](const jobspec::BlockVocabulary& block) {
      return std::ranges::count(block.path, '.');
    };
    std::ranges::sort(all, {}, [&](const auto& block) { return std::pair(depth(block), block.path); });
    std::map<const void*, std::string> titles;
    for (const jobspec::BlockVocabulary& block : all) {
      titles.try_emplace(block.kind,
                         block.path == "job" ? block.path : block.path.substr(block.path.find('.') + 1));
      title_at[block.path] = titles[block.kind];
    }
  }

  // "job.group.task.vault.policies" gives "group.task.vault policies".
  std::string entry_for(const std::string& path) const {
    const size_t dot = path.rfind('.');
    return title_at.at(path.substr(0, dot)) + " " + path.substr(dot + 1);
  }

  std::vector<jobspec::BlockVocabulary> all = jobspec::job_vocabulary();
  std::map<std::string, std::string> title_at;
};

std::string whole_path_of(const UnsupportedField& field) {
  std::string path(field.name.substr(0, field.name.find(' ')));
  if (path.starts_with("task.")) path.insert(0, "group.");
  return path.starts_with("job.") ? path : "job." + path;
}

TEST(CompatibilityPage, ListsTheJobFields) {
  const JobBlocks blocks;
  const PageList page = read_page_list("### Every field");
  // A job and a group hand theirs to their tasks.
  Names idle_paths = {"job.secret", "job.group.secret"};
  for (const UnsupportedField& field : unsupported_fields()) {
    const bool is_partial = field.name.find(' ') != std::string_view::npos;
    if (!is_partial) idle_paths.insert(whole_path_of(field));
    if (is_partial) EXPECT_TRUE(page.differs.contains(blocks.entry_for(whole_path_of(field)))) << field.name;
  }

  Names known;
  Names acted_on;
  for (const jobspec::BlockVocabulary& block : blocks.all) {
    for (const std::string& name : block.names) {
      const std::string path = block.path + "." + name;
      const auto covers = [&](const std::string& idle) {
        return path == idle || path.starts_with(idle + ".");
      };
      known.insert(blocks.entry_for(path));
      if (std::ranges::none_of(idle_paths, covers)) acted_on.insert(blocks.entry_for(path));
    }
  }
  expect_same_names(acted_on, page.present());
  std::erase_if(known, [&](const std::string& entry) { return acted_on.contains(entry); });
  expect_same_names(known, page.missing);
}

}  // namespace
}  // namespace berth::agent
