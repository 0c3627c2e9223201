#include <string>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jobspec/job_file.hpp"

namespace berth::jobspec {
namespace {

class TemplateFolder final : public hcl::Environment {
 public:
  Result<std::string> read_file(const std::string& /*path*/, size_t /*max_bytes*/) override {
    return "one\ntwo {{ end }}\n";
  }
};

// `content` starts on line 8.
Diagnostics template_findings(std::string_view content) {
  const std::string text = fmt::format(R"(job "j" {{
  group "g" {{
    task "t" {{
      driver = "exec"
      config {{ command = "x" }}
      template {{
        destination = "local/out"
{}
      }}
    }}
  }}
}})",
                                       content);
  TemplateFolder folder;
  const JobFile file = parse_job_file("j", text, {.environment = &folder});
  Diagnostics found = file.job ? validate_job_file(file) : file.diagnostics;
  std::erase_if(found, [](const Diagnostic& one) { return one.at.line == 6; });
  return found;
}

std::string template_fault_place(std::string_view content) {
  const Diagnostics found = template_findings(content);
  if (found.size() != 1) return render(found);
  return fmt::format("{}:{}:{}", found[0].at.file, found[0].at.line, found[0].at.column);
}

TEST(TemplateValidation, NamesAnUnknownFunctionAtItsLine) {
  EXPECT_EQ(render(template_findings("data = <<EOF\nfirst\nx={{ nomadvar \"a\" }}\nEOF"))
                .find(R"(j:10:6: group "g", task "t", template 1: line 2 of data: )"
                      R"(function "nomadvar" is not defined; did you mean "nomadVar"?)"),
            0U);
}

TEST(TemplateValidation, AllowsForTheIndentationOfAHeredoc) {
  EXPECT_EQ(template_fault_place("data = <<-EOF\n    first\n      x={{ if }}\n    EOF"), "j:10:15");
}

TEST(TemplateValidation, FindsTheLineAfterAnInterpolationThatAddsLines) {
  EXPECT_EQ(template_fault_place("data = <<EOF\n${\"a\\nb\\nc\"}\n{{ end }}\nx\ny\nEOF"), "j:10:4");
  EXPECT_EQ(template_fault_place("data = <<EOF\nfirst\n  $${A} {{ end }}\nEOF"), "j:10:3");
  EXPECT_EQ(template_fault_place("data = <<EOF\nfirst\n${1 + 1} {{ end }}\nEOF"), "j:10:1");
}

TEST(TemplateValidation, PointsIntoAFileThatIsRead) {
  EXPECT_EQ(template_fault_place(R"(data = file("app.tpl"))"), "app.tpl:2:8");
}

TEST(TemplateValidation, OtherwisePointsAtTheArgument) {
  EXPECT_EQ(template_fault_place(R"(data = "a\n{{ end }}")"), "j:8:1");
  EXPECT_EQ(template_fault_place(R"(data = file("${"app"}.tpl"))"), "j:8:1");
}

TEST(TemplateValidation, UsesTheDelimiters) {
  const std::string delimiters = "\nleft_delimiter = \"[[\"\nright_delimiter = \"]]\"";
  EXPECT_EQ(template_fault_place(R"(data = "{{ other }} [[ env `A` ]]")" + delimiters), "");
  EXPECT_EQ(template_fault_place(R"(data = "[[ other ]]")" + delimiters), "j:8:1");
}

TEST(TemplateValidation, WarnsOfAFunctionThatIsNotBuilt) {
  const Diagnostics found = template_findings(R"(data = "{{ caRoots }}")");
  EXPECT_FALSE(has_errors(found));
  EXPECT_THAT(render(found), testing::HasSubstr(R"(function "caRoots" is not supported)"));
}

}  // namespace
}  // namespace berth::jobspec
