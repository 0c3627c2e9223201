#include "tmpl/limits.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include "support.hpp"
#include "tmpl/env_file.hpp"

namespace berth::tmpl {
namespace {

using testing::HasSubstr;

std::string times(size_t count, std::string_view text) {
  std::string repeated;
  for (; count > 0; --count) {
    repeated += text;
  }
  return repeated;
}

std::string outcome_on_small_stack(std::string text) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, needed_stack_bytes);
  const auto run = [](void* shared) -> void* {
    auto& given = *static_cast<std::string*>(shared);
    given = outcome_of(given);
    return nullptr;
  };
  pthread_t thread{};
  BERTH_ASSERT(pthread_create(&thread, &attributes, run, &text) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return text;
}

TEST(Limits, Size) {
  EXPECT_TRUE(parse(std::string(max_template_bytes, 'x')).program);
  EXPECT_THAT(outcome_of(std::string(max_template_bytes + 1, 'x')), HasSubstr("limit of 4 MiB"));
  EXPECT_THAT(outcome_of("{{ " + times(max_syntax_nodes, ".a") + " }}"), HasSubstr("limit of 250000 parts"));
  EXPECT_THAT(outcome_of("", {}, {std::string(max_delimiter_bytes + 1, '<')}),
              HasSubstr("limit of 256 bytes"));
}

TEST(Limits, Variables) {
  const std::string recursive =
      "{{ define `r` }}" + times(20'000, "{{ $a := 1 }}") + "{{ template `r` }}{{ end }}";
  EXPECT_THAT(outcome_of(recursive + "{{ template `r` }}"), HasSubstr("variables at once"));
  const std::string file = render_text("{{ range 10001 }}a{{ . }}=\n{{ end }}").text;
  EXPECT_THAT(parse_env_file(file).error().message, HasSubstr("line 10001: the limit is 10000"));
}

TEST(Limits, LeaveRoomForAReplacementInEachOfManyLines) {
  EXPECT_EQ(
      outcome_of(
          R"({{ printf "%060d\n" 1 | sprig_repeat 5000 | regexReplaceAll "(?m)^(.+)$" "  $1" | len }})"),
      "315000");
}

TEST(Limits, Nesting) {
  const auto parentheses = [](size_t count) {
    return "{{ " + times(count, "print (") + "1" + times(count, ")") + " }}";
  };
  const auto blocks = [](size_t count) {
    return times(count, "{{ range 1 }}") + "1" + times(count, "{{ end }}");
  };
  EXPECT_EQ(outcome_on_small_stack(parentheses(max_nesting)), "1");
  EXPECT_EQ(outcome_on_small_stack(blocks(max_nesting)), "1");
  EXPECT_THAT(outcome_of(parentheses(max_nesting + 1)), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(outcome_of(blocks(max_nesting + 1)), HasSubstr("limit of 64 levels"));
  EXPECT_EQ(outcome_of("{{ if 0 }}" + times(1000, "{{ else if 0 }}") + "{{ else }}1{{ end }}"), "1");
}

TEST(Limits, Recursion) {
  const std::string encodings = "{{ $_ := toYAML . }}{{ $_ := toJSON . | parseJSON }}{{ $_ := toTOML . }}";
  const std::string deep_value = "{{ $v := 1 }}{{ range 63 }}{{ $v = sprig_dict `k` $v }}{{ end }}";
  for (const std::string& body :
       std::vector<std::string>{"{{ template `t` . }}", "{{ range 1 }}{{ template `t` }}{{ end }}",
                                "{{ print (executeTemplate `t`) }}",
                                "{{ " + times(60, "print (") + "executeTemplate `t`" + times(60, ")") + " }}",
                                encodings + "{{ executeTemplate `t` . }}"}) {
    EXPECT_THAT(outcome_on_small_stack("{{ define `t` }}" + body + "{{ end }}" + deep_value +
                                       "{{ template `t` $v }}"),
                HasSubstr(fmt::format("limit of {} levels", max_depth)));
  }
}

TEST(Limits, AValueThatHoldsItself) {
  const std::string cycles =
      "{{ $a := sprig_dict }}{{ $_ := sprig_set $a `k` $a }}{{ $b := sprig_dict }}{{ $_ := sprig_set $b `k` "
      "$b }}";
  for (const std::string use :
       {"$a", "toJSON $a", "toYAML $a", "toTOML $a", "sprig_deepCopy $a", "sprig_deepEqual $a $b",
        "sprig_merge $a $b", "sprig_repeat 99 `[` | parseJSON", "sprig_repeat 99 `- ` | parseYAML"}) {
    EXPECT_THAT(outcome_on_small_stack(cycles + "{{ " + use + " }}"), HasSubstr("limit of 64 levels")) << use;
  }
  EXPECT_EQ(outcome_of(cycles + "{{ scratch.Set `s` scratch }}{{ len $a.k.k.k }}"), "1");
}

TEST(Limits, Output) {
  const std::string mebibyte = "{{ $m := sprig_repeat 1048576 `x` }}";
  EXPECT_EQ(outcome_of(mebibyte + "{{ range 16 }}{{ $m }}{{ end }}").size(), max_output_bytes);
  EXPECT_THAT(outcome_of(mebibyte + "{{ range 16 }}{{ $m }}{{ end }}!"), HasSubstr("limit of 16 MiB"));
}

TEST(Limits, Memory) {
  EXPECT_THAT(outcome_of("{{ sprig_repeat 9223372036854775807 `ab` }}"), HasSubstr("limit of 64 MiB"));
  for (const std::string text :
       {"{{ sprig_until 9223372036854775807 }}", "{{ indent 9999999999 `a` }}", "{{ printf `%9999999d` 1 }}",
        "{{ $s := `x` }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}",
        "{{ $l := sprig_list 1 }}{{ range 99 }}{{ $l = sprig_concat $l $l }}{{ end }}",
        "{{ $s := sprig_repeat 9999 `x` }}{{ replaceAll `` $s $s }}"}) {
    EXPECT_THAT(outcome_of(text, {.memory_bytes = 1 << 20}), HasSubstr("limit of 1 MiB")) << text;
  }
}

TEST(Limits, Lookups) {
  const std::string text = "{{ range 5000 }}{{ file (print .) }}{{ end }}";
  EXPECT_EQ(render_text(text).lookups.size(), max_lookups);
  EXPECT_THAT(outcome_of(text, answered_with(text, "")), HasSubstr("limit of 4096 lookups"));
}

TEST(Limits, Steps) {
  EXPECT_THAT(outcome_of("{{ range loop 9223372036854775807 }}{{ end }}"),
              HasSubstr("limit of 10000000 steps"));
  for (const std::string text :
       {"{{ sprig_uniq (sprig_until 999) }}", "{{ range 9999 }}{{ md5sum `` }}{{ end }}",
        "{{ $l := sprig_list }}{{ range 50 }}{{ $l = sprig_list $l $l }}{{ end }}{{ $l }}",
        "{{ regexMatch `(a|b){999}c` (sprig_repeat 9999 `a`) }}"}) {
    EXPECT_THAT(outcome_of(text, {.steps = 100'000}), HasSubstr("limit of 100000 steps")) << text;
  }
}

TEST(Limits, Pattern) {
  EXPECT_THAT(outcome_of("{{ regexMatch (sprig_repeat 4097 `a`) `` }}"), HasSubstr("limit of 4096 bytes"));
}

}  // namespace
}  // namespace berth::tmpl
