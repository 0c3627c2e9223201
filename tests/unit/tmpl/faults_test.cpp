#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support.hpp"
#include "tmpl/function.hpp"

namespace berth::tmpl {
namespace {

TEST(Faults, SayWhereAndWhat) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a\né {{ nomadvar 1 }}", R"(2:6: function "nomadvar" is not defined; did you mean "nomadVar"?)"},
      {"{{ default 1 }}", R"(1:4: function "default" is not defined; did you mean "sprig_default"?)"},
      {"{{ $port := 1 }}{{ $prot }}", R"(1:20: variable "$prot" is not defined; did you mean "$port"?)"},
      {"\n{{ range 1 }}\n\n", R"(2:4: this "range" has no "end")"},
      {"a {{ print 1\n", R"(1:3: this action is never closed; end it with "}}")"},
      {"{{ .a-b }}", R"(1:6: unexpected "-" after ".a"; for a key with a dash, write index . "the-key")"},
      {"{{ toUpper 1 2 }}", "1:4: toUpper takes 1 argument, not 2"},
      {"{{ add 1 2 | toUpper }}",
       "1:14: toUpper: add 1 2 has the type int64, and must be string; convert it with print"},
      {"{{ env `GREETING` | parseInt }}", "1:21: parseInt: env `GREETING` is not an integer"},
      {"{{ scratch.Gett `a` }}",
       R"(1:12: the type *template.Scratch has no field "Gett"; did you mean "Get"?)"},
      {"{{ define `t` }}\n{{ len 1 }}{{ end }}{{ executeTemplate `t` }}",
       "2:4: len: 1 has the type int, and must be a string, a list or a map"},
      {R"({{ sprig_fail "no port" }})", R"(1:4: the template failed with "no port")"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(outcome_of(text), expected);
  }
  EXPECT_EQ(to_string(Fault{3, 1, "wrong", "mend it"}), "line 3: wrong; mend it");
}

// Every function, with a secret in each of its first three places.
TEST(Faults, NeverHoldAValue) {
  Inputs inputs = usual_inputs();
  inputs.environment = share(StringMap{{"S", "(hunter2@@%/../"}, {"P", "hunter2"}});
  for (const std::string_view name : function_names()) {
    for (const std::string_view arguments : {"$s", "$s $s", "$s $s $s", "1 $s", "$s 1", "$s $s 1", "1 $s $s",
                                             "(sprig_dict $s 1)", "(sprig_list $s) $s"}) {
      for (const char variable : {'S', 'P'}) {
        const Rendering rendering = render_text(
            fmt::format("{{{{ $s := env `{}` }}}}{{{{ {} {} }}}}", variable, name, arguments), inputs);
        std::string shown = rendering.fault ? to_string(*rendering.fault) : "";
        for (const Lookup& lookup : rendering.lookups) {
          shown += lookup.label;
        }
        EXPECT_EQ(shown.find("hunter"), std::string::npos) << shown;
      }
    }
  }
}

TEST(Faults, AMissingKeyIsOneOnRequest) {
  Inputs strict = usual_inputs();
  strict.error_on_missing_key = true;
  EXPECT_EQ(outcome_of("{{ (sprig_dict).port }}", strict), R"(1:17: the map has no entry for key "port")");
  EXPECT_THAT(outcome_of("{{ .port }}", strict), testing::HasSubstr("has no value"));
  EXPECT_EQ(outcome_of("{{ index (sprig_dict) `port` }}", strict), "<no value>");
}

TEST(Faults, ADeniedFunctionFailsWhenItIsCalled) {
  Inputs inputs = usual_inputs();
  inputs.denied_functions = {"env", "sprig_*Json", "print*"};
  EXPECT_THAT(outcome_of("{{ env `A` }}", inputs), testing::HasSubstr(R"(function "env" is disabled)"));
  EXPECT_THAT(outcome_of("{{ sprig_toJson 1 }}", inputs), testing::HasSubstr("is disabled"));
  EXPECT_EQ(
      outcome_of("{{ if false }}{{ env `A` }}{{ end }}{{ envOrDefault `A` `b` | toJSON | print }}", inputs),
      R"("b")");
}

TEST(Faults, AFunctionThatIsNotBuiltParses) {
  const std::string text = "{{ if false }}{{ plugin }}{{ plugin }}{{ end }}\n{{ caRoots }}";
  const std::vector<Fault> faults = unsupported_calls(*parse(text).program);
  ASSERT_EQ(faults.size(), 2U);
  EXPECT_EQ(to_string(faults[0]), R"(line 1: function "plugin" is not supported)");
  EXPECT_EQ(outcome_of(text), R"(2:4: function "caRoots" is not supported)");
}

}  // namespace
}  // namespace berth::tmpl
