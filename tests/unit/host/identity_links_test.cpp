#include "host/identity_links.hpp"

#include <filesystem>

#include <gtest/gtest.h>

#include "support/scratch_directory.hpp"

namespace berth::host {
namespace {

namespace fs = std::filesystem;

TEST(IdentityLinks, KeepTheLatestCredentialsPrivatelyAndInNoFile) {
  const testing::ScratchDirectory scratch;
  const std::string directory = scratch / "identity";
  EXPECT_EQ(make_identity_links(directory)->load(), std::nullopt);
  for (const client::NodeCredentials& credentials :
       {client::NodeCredentials{"n1", "s1", ""}, {"n1", "s1", "c1"}, {"n2", "s2", ""}}) {
    ASSERT_TRUE(make_identity_links(directory)->save(credentials));
    EXPECT_EQ(make_identity_links(directory)->load(), credentials);
  }
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    EXPECT_TRUE(entry.is_symlink()) << entry.path();
  }
}

TEST(IdentityLinks, ThatAreIncompleteCountForNothingAndAreMended) {
  const testing::ScratchDirectory scratch;
  const auto links = make_identity_links(scratch.path());
  fs::create_symlink("n1", scratch / "node-id");
  scratch.write("secret-id", "");
  scratch.write("draft", "");
  EXPECT_EQ(links->load(), std::nullopt);
  ASSERT_TRUE(links->save({"n2", "s2", ""}));
  EXPECT_EQ(links->load(), (client::NodeCredentials{"n2", "s2", ""}));
  EXPECT_FALSE(make_identity_links(scratch / "no/parent")->save({"n2", "s2", ""}));
}

}  // namespace
}  // namespace berth::host
