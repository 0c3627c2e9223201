#include <gmock/gmock.h>

#include "cli/variable_input.hpp"
#include "cli/variable_view.hpp"

namespace berth::cli {
namespace {

Result<Variable> variable_from(const std::vector<std::string>& words, const StringMap& files = {}) {
  return variable_from_words(words, "", [&](const std::string& path) -> Result<std::string> {
    if (!files.contains(path)) return not_found("no file {}", path);
    return files.at(path);
  });
}

TEST(VariableInput, TheCommandLineIsLaidOverTheSpecification) {
  const StringMap files = {{"spec", "path = \"p\"\nmodify_index = 7\nitems { a = 1\n b = \"2\" }"},
                           {"-", "piped\n"},
                           {"f", "filed"}};
  EXPECT_EQ(variable_from({"@spec"}, files)->path, "p");
  const Variable variable =
      *variable_from({"/other/", "@spec", "b=", "c=-", "d=@f", "e=\\@f", "g=x=y"}, files);
  EXPECT_EQ(variable.path, "other");
  EXPECT_EQ(variable.modify_index, 7U);
  EXPECT_EQ(variable.items,
            (StringMap{{"a", "1"}, {"c", "piped\n"}, {"d", "filed"}, {"e", "@f"}, {"g", "x=y"}}));
}

TEST(VariableInput, AnErrorQuotesNoValue) {
  const StringMap files = {{"-", R"({"Items":{"k":"hunter2"}})"},
                           {"bare", "items { k = hunter2 }"},
                           {"flat", "items = \"hunter2\""},
                           {"flat.json", R"({"Items":"hunter2"})"}};
  for (const auto& words : std::vector<std::vector<std::string>>{{"p", "hunter2"},
                                                                 {"p", "@bare"},
                                                                 {"p", "@flat"},
                                                                 {"p", "@flat.json"},
                                                                 {"p", "-", "k=-"},
                                                                 {"-"},
                                                                 {"p", "k=hunter2\xff"},
                                                                 {"k=hunter2"}}) {
    const Result<Variable> variable = variable_from(words, files);
    ASSERT_FALSE(variable.ok()) << words.back();
    EXPECT_THAT(variable.error().message, testing::Not(testing::HasSubstr("hunter2")));
  }
}

TEST(VariableInput, ReadsBackWhatIsPrinted) {
  const Variable shown{.namespace_ = "team",
                       .path = "a/b",
                       .modify_index = 9,
                       .items = {{"a key", "${open \"q\" \\ \n\t\x01\x7f é"}, {"${k}", "\\${x} $${y}"}}};
  for (const std::string& text : {printable(variable_hcl(shown)), to_json(shown)}) {
    const Result<Variable> read = parse_variable_spec("spec", text, "");
    ASSERT_TRUE(read.ok()) << read.error().message;
    EXPECT_EQ(to_json(*read), to_json(shown));
  }
}

}  // namespace
}  // namespace berth::cli
