#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/import_connections.hpp"
#include "cli/import_reading.hpp"
#include "fake_console.hpp"

namespace berth::cli {
namespace {

using Variables = std::map<std::string, std::string>;

// "ADDRESS TOKEN" of Nomad's connection, and then of Berth's.
std::string tokens_sent(Variables environment, const Variables& flags = {}) {
  FakeConsole console;
  console.environment = std::move(environment);
  Arguments arguments;
  arguments.set("from", "http://nomad:4646");
  for (const auto& [name, value] : flags) {
    arguments.set(name, value);
  }
  const Dial echo = [](const std::string& address, Duration) -> Transport {
    return [address](Request request, const Sink&) {
      const char* program = address.find("nomad") == std::string::npos ? "berth" : "nomad";
      return Response{.body = request.target == "/v1/agent/self"
                                  ? fmt::format(R"({{"stats":{{"{}":{{}}}}}})", program)
                                  : address + request.target + " " + request.headers["x-nomad-token"]};
    };
  };
  const Result<ImportConnections> both = connect_for_import(arguments, console, echo);
  if (!both) return both.error().message;
  return both->nomad.get(Target(""))->body + ", " + both->berth.get(Target(""))->body;
}

TEST(ImportConnections, KeepEachClustersTokenFromTheOther) {
  EXPECT_EQ(
      tokens_sent({{"NOMAD_ADDR", "http://nomad:4646/"}, {"NOMAD_TOKEN", "n"}, {"NOMAD_NAMESPACE", "x"}}),
      "http://nomad:4646 n, http://127.0.0.1:4646 ");
  EXPECT_EQ(tokens_sent({{"NOMAD_ADDR", "http://new"}, {"NOMAD_TOKEN", "b"}}),
            "http://nomad:4646 , http://new b");
  EXPECT_EQ(tokens_sent({{"BERTH_ADDR", "http://new"}, {"BERTH_TOKEN", "b"}, {"BERTH_FROM_TOKEN", "n"}}),
            "http://nomad:4646 n, http://new b");
  EXPECT_EQ(tokens_sent({}, {{"address", "http://new"}, {"token", "b"}, {"from-region", "eu"}}),
            "http://nomad:4646?region=eu , http://new b");
  EXPECT_THAT(tokens_sent({{"BERTH_ADDR", "http://nomad:4646"}}), testing::HasSubstr("is not Berth"));
}

// A Nomad without ACLs whose lists are empty, but for the paths given.
Api nomad_with(std::map<std::string, Response> answers) {
  answers.emplace("/v1/namespaces", Response{.body = R"([{"Name":"default"}])"});
  answers.emplace("/v1/acl/policies", Response{.status = 400, .body = "ACL support disabled"});
  const auto answer = [answers](const Request& request, const Sink&) {
    const auto found = answers.find(request.target.substr(0, request.target.find('?')));
    return found != answers.end() ? found->second : Response{.body = "[]"};
  };
  return {answer, {}};
}

std::string unread_with(std::map<std::string, Response> answers) {
  return join(read_workloads(nomad_with(std::move(answers)), Side::nomad)->unread, "\n");
}

TEST(ImportReading, NoFaultPassesForAnEmptyList) {
  using testing::HasSubstr;
  EXPECT_EQ(unread_with({}), "");
  EXPECT_THAT(unread_with({{"/v1/volumes", {.status = 404}}}),
              HasSubstr("/v1/volumes?type=csi&namespace=default"));
  EXPECT_THAT(unread_with({{"/v1/allocations", {.body = "<html>"}}}), HasSubstr("cannot be read"));
  EXPECT_THAT(unread_with({{"/v1/jobs", {.headers = {{"x-nomad-nexttoken", "a"}}, .body = "[]"}}}),
              HasSubstr("in a circle"));
  EXPECT_THAT(unread_with({{"/v1/jobs", {.body = R"([{"ID":"a"}])"}}, {"/v1/job/a", {.body = "{}"}}}),
              HasSubstr("/v1/job/a"));
  EXPECT_THAT(unread_with({{"/v1/acl/policies", {.body = "[]"}},
                           {"/v1/acl/token/self", {.body = R"({"Type":"client"})"}}}),
              HasSubstr("management token"));
}

TEST(ImportReading, FindsTheAllocationsOfAPurgedJob) {
  const auto read = read_workloads(
      nomad_with({{"/v1/allocations",
                   {.body = R"([{"ID":"a","ClientStatus":"lost"},{"ID":"b","ClientStatus":"complete"}])"}},
                  {"/v1/allocation/a", {.body = R"({"Job":{"ID":"gone","Namespace":"default"}})"}}}),
      Side::nomad);
  ASSERT_EQ(read->stragglers.size(), 1U);
  EXPECT_EQ(read->stragglers[0].job->id, "gone");
}

std::string shaped(const std::string& text, std::string_view json) {
  FakeConsole console;
  Output output(console, {});
  EXPECT_TRUE(use_template(output, text));
  output.json(json);
  return output.shaping_fault() ? console.out : output.shaping_fault().error().message;
}

TEST(OutputTemplates, SeeJsonAsGoSeesItsStructs) {
  EXPECT_EQ(
      shaped("{{range .}}{{.N}} {{if gt .N 5}}big{{end}}\n{{end}}", R"([{"N":1798628570524204146},{"N":2}])"),
      "1798628570524204146 big\n2 \n\n");
  EXPECT_EQ(shaped("{{len .Meta}} {{.Meta.x}}{{range .Meta}}x{{end}}{{if .Meta}}y{{end}} {{.F}}",
                   R"({"Meta":null,"F":0.5})"),
            "0 <no value> 0.5\n");
  EXPECT_EQ(shaped("{{.}}", R"("\u001b[2J")"), "\\x1b[2J\n");
  EXPECT_THAT(shaped("{{index . 3}}", "[]"), testing::StartsWith("the template, line 1"));
  EXPECT_THAT(shaped(R"({{key "a"}})", "[]"), testing::HasSubstr("only a job's template can look up"));
}

}  // namespace
}  // namespace berth::cli
