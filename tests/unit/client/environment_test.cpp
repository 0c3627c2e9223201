#include "client/environment.hpp"

#include <gtest/gtest.h>

#include "base/json.hpp"
#include "fakes.hpp"

namespace berth::client::testing {
namespace {

Variables sample_variables() {
  const Node node{.id = "id7",
                  .datacenter = "dc1",
                  .attributes = {{"driver.docker", "1"}, {"driver.docker.version", "27"}},
                  .meta = {{"rack", "r7"}, {"net.zone", "dmz"}}};
  return {node_variables(node, "global"),
          {{"PATH", "/bin"}, {"A.B", "dot"}, {"a..b", "odd"}, {"RAW", "${PATH}"}}};
}

Result<RawJson> resolve_argument(const std::string& text) {
  return resolve_config({R"({"args":[1,)" + to_json(text) + "]}"}, sample_variables());
}

TEST(Interpolation, ResolvesDriverConfig) {
  const std::pair<std::string, std::string> cases[] = {
      {"${meta.net.zone}/${node.unique.id}/${node.region}", "dmz/id7/global"},
      {"${attr.driver.docker} ${attr.driver.docker.version}", "1 27"},
      {"${PATH} ${A.B} ${env.PATH} ${ PATH }", "/bin dot /bin /bin"},
      {R"("${env["a..b"]}" \n ${meta["rack"]} $${x})", R"("odd" \n r7 ${x})"},
      {"${upper(meta.rack)}\n  END\n", "R7\n  END\n"},
      {R"(%{ if meta.rack == "r7" }yes%{ endif })", "yes"},
      {"$${X:-y} $${PATH} %%{x}", "${X:-y} ${PATH} %{x}"},
      {"$$ $HOME 100% %{http_code}", "$$ $HOME 100% %{http_code}"},
      {"${RAW}", "${PATH}"},
  };
  for (const auto& [written, expected] : cases) {
    const Result<RawJson> resolved = resolve_argument(written);
    EXPECT_EQ(resolved ? resolved->text : resolved.error().message,
              R"({"args":[1,)" + to_json(expected) + "]}");
  }
}

TEST(Interpolation, NamesTheVariableAndTheField) {
  const std::pair<std::string, std::string> cases[] = {
      {"a ${UNDEFINED}", "${UNDEFINED} is not defined"},
      {"${meta.rakc}", R"(did you mean "meta.rack"?)"},
      {"${attr.unique.no-such.thing}", "${attr.unique.no-such.thing} is not defined on this node"},
      {"echo ${X:-y} more", "${X:-y}"},
      {"${upper(NOPE)}", "NOPE"},
      {R"(${file("/etc/hostname")})", "file"},
      {"${", "cannot resolve"},
  };
  for (const auto& [written, expected] : cases) {
    const Result<RawJson> resolved = resolve_argument(written);
    const std::string message = resolved ? resolved->text : resolved.error().message;
    EXPECT_TRUE(message.starts_with("config.args[1]: ") && message.find(expected) != std::string::npos)
        << message;
  }
}

TEST(Environment, HasNomadsVariables) {
  Task task = make_task();
  task.meta = {{"a-b", "${meta.rack}"}, {"tier", "task"}};
  task.env = {{"PATH", "/x:${PATH}"}, {"SEES", "${PATH} ${NOMAD_META_a_b}"}, {"KEPT", "${NOPE} ${X:-y}"}};
  Allocation alloc =
      make_alloc("0123456789", "service", TaskGroup{.tasks = {task}, .meta = {{"tier", "group"}}});
  AllocatedResources resources;
  resources.shared.ports = {{"my-http", 20001, 80, "10.0.0.1"}, {"v6", 20002, -1, "fd00::1"}};
  resources.tasks["main"] = {.cpu = {100, {7, 0, 1, 2}}, .memory = {64, 128}};
  resources.tasks["main"].networks = {
      {.ip = "10.0.0.1", .dynamic_ports = {{.label = "own", .value = 20003}}}};
  resources.tasks["db"].networks = {{.ip = "10.0.0.1", .reserved_ports = {{.label = "sql", .value = 5432}}}};
  alloc.allocated_resources = share(resources);

  StringMap env =
      task_environment(alloc, group_of(alloc).tasks.front(),
                       task_paths(drivers::FileView::host, "/a", task.name), Settings(), sample_variables());
  const StringMap expected{
      {"NOMAD_SHORT_ALLOC_ID", "01234567"},
      {"NOMAD_ALLOC_INDEX", "3"},
      {"NOMAD_DC", "dc1"},
      {"NOMAD_SECRETS_DIR", "/a/main/secrets"},
      {"NOMAD_CPU_CORES", "0-2,7"},
      {"NOMAD_MEMORY_MAX_LIMIT", "128"},
      {"NOMAD_PORT_my_http", "80"},
      {"NOMAD_HOST_PORT_my_http", "20001"},
      {"NOMAD_ADDR_my_http", "10.0.0.1:20001"},
      {"NOMAD_PORT_v6", "20002"},
      {"NOMAD_ADDR_v6", "[fd00::1]:20002"},
      {"NOMAD_PORT_own", "20003"},
      {"NOMAD_ADDR_db_sql", "10.0.0.1:5432"},
      {"NOMAD_META_a_b", "r7"},
      {"NOMAD_META_TIER", "task"},
      {"PATH", "/x:/bin"},
      {"SEES", "/x:/bin r7"},
      {"KEPT", "${NOPE} ${X:-y}"},
  };
  for (const auto& [name, value] : expected) {
    EXPECT_EQ(env[name], value) << name;
  }
}

TEST(Environment, CannotGrowWithoutBound) {
  Task task = make_task();
  task.env["BIG"] = std::string(size_t{1} << 20, 'x');
  for (int copy = 0; copy < 200; ++copy) {
    task.env[fmt::format("COPY{}", copy)] = "${BIG}";
  }
  const Allocation alloc = make_alloc("0123456789", "service", TaskGroup{.tasks = {task}});
  size_t bytes = 0;
  for (const auto& [name, value] : task_environment(alloc, group_of(alloc).tasks.front(),
                                                    task_paths(drivers::FileView::host, "/a", task.name),
                                                    Settings(), sample_variables())) {
    bytes += value.size();
  }
  EXPECT_LT(bytes, size_t{16} << 20);
}

}  // namespace
}  // namespace berth::client::testing
