#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/json_reader.hpp"
#include "cli/layout.hpp"
#include "cli/namespace_file.hpp"
#include "cli/node_pool_file.hpp"
#include "cli/output.hpp"
#include "cli/streams.hpp"
#include "fake_console.hpp"

namespace berth::cli {
namespace {

using testing::HasSubstr;

TEST(Layout, AlignsColumnsByCodePoints) {
  EXPECT_EQ(table({{"ID", "Name", "Last"}, {"größe", "", "two\nlines"}}),
            "ID     Name    Last\n"
            "größe  <none>  two lines");
  EXPECT_EQ(key_values({{"ID", "1"}, {"Status", ""}}), "ID     = 1\nStatus = <none>");
  EXPECT_EQ(wrap("aa bb cc", 2, 7), "  aa bb\n  cc");
}

TEST(Layout, SpellsOutControlCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\r\x7f\xff\xc2\x9b é\n\t"), "a\\x1b[2J\\x0d\\x7f\\xff\\u009b é\n\t");
  EXPECT_EQ(to_text({{"T\x1b", "b\a"}, {"", "c"}}), "T\\x1b\nb\\x07\n\nc");
}

TEST(Layout, ShowsSizesAndTimes) {
  const std::vector<std::pair<int64_t, std::string>> sizes = {
      {0, "0 B"}, {1023, "1023 B"}, {4096, "4.0 KiB"}, {300 << 20, "300 MiB"}, {INT64_MAX, "8.0 EiB"}};
  for (const auto& [bytes, text] : sizes) {
    EXPECT_EQ(format_bytes(bytes), text);
  }
  const Timestamp now(1'000'000'000s);
  const std::vector<std::pair<Duration, std::string>> ages = {{300ms, "0s ago"},
                                                              {200s, "3m20s ago"},
                                                              {1h + 5s, "1h ago"},
                                                              {52h + 1min, "2d4h ago"},
                                                              {-90s, "1m30s from now"}};
  for (const auto& [age, text] : ages) {
    EXPECT_EQ(format_relative(now - age, now), text);
  }
  for (const auto& [zone, text] :
       {std::pair{"XXX3:30", "2001-09-08T22:16:40-03:30"}, {"UTC", "2001-09-09T01:46:40Z"}}) {
    ::setenv("TZ", zone, 1);
    ::tzset();
    EXPECT_EQ(format_time(now), text);
  }
  EXPECT_EQ(format_time({}), "N/A");
}

TEST(Output, ColoursOnlyWhereWanted) {
  struct Case {
    bool terminal;
    std::map<std::string, std::string> environment;
    bool coloured;
  };
  const std::vector<Case> cases = {
      {false, {}, false},
      {true, {}, true},
      {true, {{"NO_COLOR", "1"}}, false},
      {false, {{"NOMAD_CLI_FORCE_COLOR", "1"}}, true},
      {true, {{"NOMAD_CLI_FORCE_COLOR", "1"}, {"BERTH_CLI_NO_COLOR", "1"}}, false},
  };
  for (const auto& [terminal, environment, coloured] : cases) {
    FakeConsole console;
    console.environment = environment;
    if (terminal) console.size.emplace();
    Output(console, {}).say("ok", Tone::good);
    EXPECT_EQ(console.out, coloured ? "\x1b[32mok\x1b[0m\n" : "ok\n");
  }
}

TEST(Output, RedrawsWithinTheScreen) {
  FakeConsole console;
  console.size = TerminalSize{.columns = 5, .rows = 3};
  Output output(console, {});
  output.redraw("123456789\nb\nc");
  output.redraw("d");
  output.say("end");
  EXPECT_EQ(console.out, "1234\nb\n\r\x1b[2A\x1b[Jd\n\r\x1b[1A\x1b[Jend\n");
}

TEST(Output, JsonKeepsItsMeaning) {
  FakeConsole console;
  Output(console, {}).json("\"\\u001b\x7f\xc2\x9b\"\n");
  EXPECT_EQ(console.out, "\"\\u001b\\u007f\\u009b\"\n");
  EXPECT_EQ(JsonDocument::parse(console.out)->root().as_string(), "\x1b\x7f\xc2\x9b");
}

TEST(Frames, SurviveAnyCut) {
  const std::string stream = R"({"Data":"aGk=","File":"a}\"{\\"}{})"
                             "\n"
                             R"({"Data":"IQ=="})";
  for (size_t cut = 0; cut <= stream.size(); ++cut) {
    FrameReader reader;
    std::string data;
    for (const std::string& piece : {stream.substr(0, cut), stream.substr(cut)}) {
      const auto frames = reader.feed(piece);
      ASSERT_TRUE(frames);
      for (const StreamFrame& frame : *frames) {
        data += frame.data.data;
      }
    }
    EXPECT_EQ(data, "hi!");
    EXPECT_FALSE(reader.within_frame());
  }
  EXPECT_FALSE(FrameReader().feed("permission denied"));
}

TEST(Tail, CountsLinesExactly) {
  const std::string long_line = std::string(100'000, 'x') + "\n";
  const std::vector<std::tuple<std::string, int64_t, std::string>> cases = {
      {"", 3, ""},
      {"a\nb\nc\n", 2, "b\nc\n"},
      {"a\nb\nc", 1, "c"},
      {"a\nb\n", 5, "a\nb\n"},
      {"a\n\n\n", 2, "\n\n"},
      {"a\n", 0, ""},
      {"a\n" + long_line + "z\n", 2, long_line + "z\n"},
  };
  for (const auto& [log, lines, expected] : cases) {
    const auto tail = last_lines(lines, [&](int64_t bytes) -> Result<std::string> {
      return log.substr(static_cast<size_t>(std::max<int64_t>(0, std::ssize(log) - bytes)));
    });
    EXPECT_EQ(*tail, expected);
  }
}

TEST(NamespaceFile, ReadsHclAndJson) {
  const Namespace expected{.name = "dev",
                           .description = "Trials",
                           .capabilities = NamespaceCapabilities{.enabled_task_drivers = {"exec"}},
                           .meta = {{"owner", "ops"}}};
  const std::string hcl = R"(name = "dev"
    description = "Trials"
    capabilities { enabled_task_drivers = ["exec"] }
    meta { owner = "ops" })";
  for (const std::string& text : {hcl, to_json(expected)}) {
    Diagnostics diagnostics;
    EXPECT_TRUE(parse_namespace_file("ns", text, false, diagnostics) == expected) << render(diagnostics);
  }
}

TEST(NodePoolFile, ReadsHclAndTheApisJson) {
  const NodePool expected{.name = "gpu",
                          .description = "Fast",
                          .meta = {{"team", "ml"}},
                          .scheduler_configuration = PoolSchedulerConfig{"spread", false}};
  const std::string hcl = R"(node_pool "gpu" {
    description = "Fast"
    meta { team = "ml" }
    scheduler_config {
      scheduler_algorithm             = "spread"
      memory_oversubscription_enabled = false
    }
  })";
  for (const std::string& text : {hcl, to_json(expected)}) {
    Diagnostics diagnostics;
    EXPECT_TRUE(parse_node_pool_file("pool", text, false, diagnostics) == expected) << render(diagnostics);
  }
}

TEST(NodePoolFile, LocatesFaults) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"node_pool \"a\" {\n  descripton = \"\"\n}", "pool:2:3"},
      {"node_pool \"a\" {}\nnode_pool \"b\" {}", "pool:2:1"},
      {"node_pool {}", "one label"},
      {"node_pool \"a\" { scheduler_config { memory_oversubscription_enabled = \"often\" } }",
       "true or false"},
      {"", "names no node pool"},
  };
  for (const auto& [text, said] : cases) {
    Diagnostics diagnostics;
    EXPECT_FALSE(parse_node_pool_file("pool", text, false, diagnostics));
    EXPECT_NE(render(diagnostics).find(said), std::string::npos) << render(diagnostics);
  }
}

TEST(NamespaceFile, LocatesFaults) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"name = \"a\"\ndescripton = \"b\"",
       R"(ns:2:1: unknown argument "descripton"; did you mean "description"?)"},
      {"name = [1]", "ns:1:8: name: expected a string"},
      {"name = \"a\"\nmeta = 3", "expected a block"},
      {"name = \"a\"\nvault { default = \"v\" }", R"(does not support "vault")"},
      {"description = \"a\"", "has no name"},
  };
  for (const auto& [text, message] : cases) {
    Diagnostics diagnostics;
    EXPECT_FALSE(parse_namespace_file("ns", text, false, diagnostics));
    EXPECT_THAT(render(diagnostics), HasSubstr(message));
  }
}

}  // namespace
}  // namespace berth::cli
