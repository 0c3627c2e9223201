#include <gtest/gtest.h>

#include "cli/escape.hpp"
#include "cli/flags.hpp"

namespace berth::cli {
namespace {

TEST(EscapeFilter, ActsOnlyAtTheStartOfALine) {
  EscapeFilter escape('~');
  EXPECT_EQ(escape.filter("a~.\r~~.\r~/x\r~"), "a~.\r~.\r~/x\r");
  EXPECT_FALSE(escape.wants_to_leave());
  EXPECT_EQ(escape.filter(".rest"), "");
  EXPECT_TRUE(escape.wants_to_leave());
}

TEST(FlagOrder, ACommandLineKeepsItsOwnFlags) {
  const std::vector<Flag> flags = {{"job", "", "x"}};
  const std::vector<std::string> words = {"-job", "web", "--", "ls", "-h", "--", "-job"};
  const Result<Arguments> arguments = Arguments::parse(flags, words, FlagOrder::before_operands);
  EXPECT_TRUE(arguments->on("job"));
  EXPECT_EQ(arguments->positional(), (std::vector<std::string>{"web", "ls", "-h", "--", "-job"}));
}

}  // namespace
}  // namespace berth::cli
